mod earlier;
mod gate;
mod identity;
mod keys;
mod record;
mod unknown;
mod waiting;
