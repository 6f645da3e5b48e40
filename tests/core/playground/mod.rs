mod captures;
mod lending;
mod plans;
mod variables;
