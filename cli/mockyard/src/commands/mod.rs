pub mod call;
pub mod check;
pub mod demo;
pub mod deploy;
pub mod init;
pub mod serve;
pub mod workspace;
