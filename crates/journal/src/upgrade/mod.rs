//! Opens what earlier formats stored. An item is converted each time it is read, and is stored in today's format the
//! next time that it changes. Nothing here rewrites an item.

mod format_1;

pub(crate) use format_1::{body, earlier_address};
