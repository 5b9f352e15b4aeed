//! Serves the sandbox at the address given as the argument, until interrupted.

use onceward_sandbox::Sandbox;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let address = std::env::args().nth(1).ok_or("give an address, such as 127.0.0.1:7490")?;
    let sandbox = Sandbox::start(address.parse()?).await?;
    println!("listening on {}", sandbox.url());
    Ok(tokio::signal::ctrl_c().await?)
}
