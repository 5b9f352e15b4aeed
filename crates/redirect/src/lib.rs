//! Sends an unmodified program's vendor traffic to a handler, changing only its environment.
//!
//! ```no_run
//! use http_body_util::Full;
//! use onceward_redirect::{Authority, BoxError, Environment, Redirect, Stdout, Supervisor};
//!
//! # async fn example() -> Result<(), BoxError> {
//! let mut supervisor = Supervisor::new()?;
//! let authority = Authority::generate(["api.vendor.test"])?;
//! let mut environment = Environment::inherited();
//! environment.remove_secrets(&[], |_| false);
//!
//! let redirect = Redirect::start(&authority, environment, |_call| async {
//!     Ok::<_, BoxError>(http::Response::new(Full::from("{}")))
//! })
//! .await?;
//! let exit = supervisor.run("python3", ["job.py"], redirect.environment(), Stdout::Inherit).await?;
//! println!("status {} after {} vendor requests", exit.code, redirect.vendor_requests());
//! # Ok(())
//! # }
//! ```

mod authority;
mod dialer;
mod environment;
mod error;
mod listener;
mod redirect;
mod route;
mod runtimes;
mod supervisor;
mod vendor;

pub use authority::Authority;
pub use dialer::{Dialer, UserProxy};
pub use environment::Environment;
pub use error::{BoxError, Error};
pub use redirect::Redirect;
pub use supervisor::{Exit, Stdout, Supervisor};
pub use vendor::VendorCall;
