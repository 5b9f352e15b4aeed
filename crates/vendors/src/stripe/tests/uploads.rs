use std::io;

use super::*;
use crate::Spooled;

struct OnDisk(String);

impl Spooled for OnDisk {
    fn open(&self) -> io::Result<Box<dyn io::BufRead>> {
        Ok(Box::new(io::Cursor::new(self.0.clone())))
    }
}

/// A file of `size` bytes, then a part with these parameters in its Content-Disposition.
fn upload(content_type: &str, size: usize, last: &str) -> String {
    let part = |about, value| {
        format!("--b0und\r\nContent-Disposition: form-data; {about}\r\n\r\n{value}\r\n")
    };
    let file = part(r#"name="file"; filename="file_link_data.pdf""#, "x".repeat(size));
    let body = OnDisk(file + &part(last, "true".into()) + "--b0und--\r\n");
    let mut request = request("files");
    request.headers.set("content-type", content_type);
    let account = account();
    let context = Context { spooled: Some(&body), ..Context::new(&account, ALL, &*SHOP) };
    let description = ready(Stripe.describe(request, &context));
    description.sensitive.as_ref().map_or_else(|| summary(&description), |_| "sensitive".into())
}

const MULTIPART: &str = "multipart/form-data; boundary=b0und";

#[test]
fn a_link_is_found_however_its_part_is_named() {
    let table = r#"
        name="purpose" => write
        name=purpose => write
        name="file_link_data[create]" => sensitive
        NAME=file_link_data[create] => sensitive
        name="file%5Flink_data[create]" => malformed_request
        name="file\_link_data[create]" => malformed_request
        name*=utf-8''file_link_data%5Bcreate%5D => malformed_request
        name="purpose"; name="file_link_data[create]" => malformed_request
        filename="purpose" => malformed_request
    "#;
    check(table, |last| upload(MULTIPART, 10, last));
}

#[test]
fn a_link_is_found_wherever_a_read_ends() {
    let edges = [(60 << 10) - 200..(60 << 10), (64 << 10) - 200..(64 << 10)];
    for size in edges.into_iter().flatten().step_by(3).chain([1 << 20]) {
        assert_eq!(upload(MULTIPART, size, "name=file_link_data[create]"), "sensitive", "{size}");
    }
}

#[test]
fn an_upload_has_one_plain_boundary() {
    let table = r#"
        Multipart/Form-Data; boundary="b0und" => sensitive
        multipart/form-data; boundary=other; boundary=b0und => malformed_request
        multipart/form-data => malformed_request
        application/x-www-form-urlencoded => malformed_request
    "#;
    check(table, |content_type| upload(content_type, 10, "name=file_link_data[create]"));
}

#[test]
fn only_files_go_to_the_files_host_and_may_be_large() {
    let table = "
        files => https://files.stripe.com 201
        GET quotes/qt_1/pdf => https://files.stripe.com 1
        GET files/file_1 => https://api.stripe.com 1
        /v2/billing/meter_event_stream => https://meter-events.stripe.com 1
        charges => https://api.stripe.com 1
    ";
    check(table, |line| {
        let request = request(line);
        format!(
            "{} {}",
            Stripe.default_base_url_for(&request),
            Stripe.body_limit(&request.target) >> 20
        )
    });
}
