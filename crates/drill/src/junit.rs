//! The report for a CI system: a suite for each pass, and a case for each payment.

use std::io::{self, Write};

use quick_xml::{
    Writer,
    events::{BytesDecl, BytesText, Event},
};

use crate::{Pass, Report, Verdict};

struct Case {
    name: String,
    failure: Option<String>,
    details: String,
}

impl Report {
    pub fn write_junit(&self, to: impl Write) -> io::Result<()> {
        let mut xml = Writer::new_with_indent(to, ' ', 2);
        xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        xml.create_element("testsuites")
            .with_attribute(("name", "onceward drill"))
            .write_inner_content(|xml| self.passes.iter().try_for_each(|pass| suite(xml, pass)))?;
        Ok(())
    }
}

fn cases(pass: &Pass) -> Vec<Case> {
    // Numbered, since CI systems merge cases of one name.
    let payments = (1_usize..).zip(&pass.payments).map(|(number, payment)| Case {
        name: format!("{number}. {}", payment.title()),
        failure: (payment.verdict == Verdict::Duplicate).then(|| payment.finding()),
        details: payment.to_string(),
    });
    let was_tested = Case {
        name: "The command's payments were tested".to_owned(),
        failure: pass.inconclusive.clone(),
        details: format!("The command exited with {}.", pass.exit_status),
    };
    payments.chain([was_tested]).collect()
}

fn suite(xml: &mut Writer<impl Write>, pass: &Pass) -> io::Result<()> {
    let (name, cases) = (pass.faults.to_string(), cases(pass));
    let failures = cases.iter().filter(|case| case.failure.is_some()).count();
    xml.create_element("testsuite")
        .with_attribute(("name", name.as_str()))
        .with_attribute(("tests", cases.len().to_string().as_str()))
        .with_attribute(("failures", failures.to_string().as_str()))
        .write_inner_content(|xml| cases.iter().try_for_each(|one| case(xml, &name, one)))?;
    Ok(())
}

fn case(xml: &mut Writer<impl Write>, suite: &str, case: &Case) -> io::Result<()> {
    xml.create_element("testcase")
        .with_attributes([("classname", suite), ("name", &case.name)])
        .write_inner_content(|xml| {
            let element = match &case.failure {
                Some(why) => xml.create_element("failure").with_attribute(("message", &**why)),
                None => xml.create_element("system-out"),
            };
            element.write_text_content(BytesText::new(&case.details)).map(drop)
        })?;
    Ok(())
}
