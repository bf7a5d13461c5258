//! What each step of the routing has changed, for the steps after it.

/// A resource that named a function without a qualifier, and now names its alias.
pub struct Rerouted {
    pub id: String,
    pub function: String,
    /// Whether it refers to the function, in one of the places that [`crate::sites::Tier::First`] marks.
    pub is_first_tier: bool,
}
