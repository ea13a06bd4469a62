pub mod tuple; pub use tuple::*; pub use anyhow::Error;
