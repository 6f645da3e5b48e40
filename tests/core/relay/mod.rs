//! The relay's logic, over a scripted platform.

mod approvals;
mod background;
mod budgets;
mod call_rules;
mod clients;
mod guards;
mod issuer;
mod logins;
mod model_apis;
pub mod peers;
mod plain_reading;
mod proxy_methods;
mod servers;
mod store;
mod stored_at_providers;
mod stored_responses;
mod strict_models;
pub mod support_desk;
mod three_apis;
mod tokens;
mod untidy_models;
mod uploads;
mod upstreams;
pub mod world;
