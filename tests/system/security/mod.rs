//! What `docs/security.md` promises. Kerberos is in `lab/`.

mod accounts;
mod defaults;
mod logins;
mod nodes;
mod routes;
mod rpc;
