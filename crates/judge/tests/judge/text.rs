use judge::{Comparison, Counts, Minute};

use crate::{USUAL, among_100, slow};

fn drawn(plots: bool) -> String {
    let minute = |errors| {
        let minute = slow(USUAL, [30, 6, 0]);
        Minute {
            new: Counts {
                errors,
                ..minute.new
            },
            ..minute
        }
    };
    let mut evidence = among_100(&[
        minute(3),
        minute(12),
        minute(21),
        Minute {
            new: Counts::default(),
            ..minute(0)
        },
    ]);
    evidence.functions.rotate_left(1);
    Comparison {
        judgement: &judge::judge(&evidence),
        most_functions: 2,
        plots,
    }
    .to_string()
}

#[test]
fn the_worst_function_comes_first_with_both_versions_on_one_scale() {
    let expected = "\
orders: worse
  old 11     1,620 calls      0% failed ▁▁▁▁     10% slow ████
  new 12       180 calls     20% failed ▂▅█·     10% slow ███·
f1: no worse
  old 11     2,160 calls   0.19% failed ████
  new 12       240 calls      0% failed ▁▁▁▁
98 more functions: no worse
";
    assert_eq!(drawn(true), expected);
}

#[test]
fn without_plots_the_comparison_is_plain_ascii() {
    assert!(
        drawn(false).is_ascii() && drawn(false).contains("180 calls     20% failed"),
        "{}",
        drawn(false)
    );
}
