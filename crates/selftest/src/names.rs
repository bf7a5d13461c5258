//! The names of one scratch stack and its function.

/// Part of every name.
pub(crate) const MARK: &str = "selftest-";
const LONGEST_FUNCTION_NAME: usize = 64;

pub(crate) struct Names {
    pub stack: String,
    pub function: String,
}

impl Names {
    pub fn new(function_prefix: &str, run: u32, purpose: &str) -> Result<Self, String> {
        let function = format!("{function_prefix}{MARK}{run:08x}-{purpose}");
        if function.len() > LONGEST_FUNCTION_NAME {
            return Err(format!(
                "the backend's FunctionPrefix leaves no room for a function named {function}"
            ));
        }
        // A stack's name starts with a letter, and has no underscore.
        let stack = function
            .trim_start_matches(|c: char| !c.is_ascii_alphabetic())
            .replace('_', "-");
        Ok(Self { stack, function })
    }
}

#[cfg(test)]
mod tests {
    use super::Names;

    #[test]
    fn a_prefix_that_no_stack_may_have_is_kept_for_the_function_only() {
        let names = Names::new("7_team_a-", 0xbeef, "land").unwrap();
        assert_eq!(names.function, "7_team_a-selftest-0000beef-land");
        assert_eq!(names.stack, "team-a-selftest-0000beef-land");
    }

    #[test]
    fn a_prefix_that_leaves_no_room_is_refused() {
        assert!(Names::new(&"a".repeat(40), 1, "cancel").is_ok());
        assert!(Names::new(&"a".repeat(41), 1, "cancel").is_err());
    }
}
