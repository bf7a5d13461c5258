use std::time::Duration;

use judge::{
    Canary, Counts, Evidence, Function, History, Latency, Minute, Prediction, Step, Verdict,
};
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand_distr::{Binomial, Distribution};

use crate::{alone, verdict};

const TEN_MINUTES: Step = Step {
    weight: 0.1,
    wait: Duration::from_mins(10),
};

fn predict(calls_a_minute: f64, step: Step, longest_delay: Duration, targets: u32) -> Prediction {
    let calls = calls_a_minute * 60.0;
    let durations = (calls > 0.0).then_some([100.0, 190.0, 320.0]);
    let history = History {
        calls,
        errors: calls / 1000.0,
        durations,
        environments: 4.0,
        ..History::default()
    };
    let mut function = Function::new("orders");
    function.latency = Some(Latency::new(&history, Some(1.2)));
    judge::predict(
        &Evidence::new(vec![function], 1.0),
        &[history],
        &Canary {
            steps: &[step],
            longest_delay,
            watches: &[Duration::from_hours(1)],
            targets,
        },
    )
}

#[test]
fn the_predicted_error_rate_is_caught_nine_times_in_ten_and_a_third_of_it_is_not() {
    let predicted = predict(600.0, TEN_MINUTES, Duration::ZERO, 1).functions[0]
        .error_rate
        .unwrap();
    let mut random = SmallRng::seed_from_u64(3);
    let mut counts = |calls, rate| {
        let errors = Binomial::new(calls, rate).unwrap().sample(&mut random);
        Counts {
            calls,
            errors,
            ..Counts::default()
        }
    };
    let [at_it, below_it] = [predicted, predicted / 3.0].map(|rate| {
        let mut run = || {
            [(); 10].map(|()| Minute {
                weight: 0.1,
                old: counts(540, 0.001),
                new: counts(60, rate),
                ..Minute::default()
            })
        };
        (0..500)
            .filter(|_| verdict(&alone(&run())) == Verdict::Worse)
            .count()
    });
    assert!(
        at_it >= 450 && below_it < 400,
        "{at_it} and {below_it} of 500 at {predicted}"
    );
}

#[test]
fn each_suggestion_for_a_quiet_function_is_enough() {
    let reach = |step| predict(60.0, step, Duration::ZERO, 1).functions.remove(0);
    let quiet = reach(TEN_MINUTES);
    assert!(!quiet.enough);
    assert!(
        quiet
            .to_string()
            .ends_with("try a weight of at least 20%, or a last wait of 20 minutes."),
        "{quiet}"
    );
    assert!(
        reach(Step {
            weight: quiet.suggested_weight.unwrap(),
            ..TEN_MINUTES
        })
        .enough
    );
    assert!(
        reach(Step {
            wait: quiet.suggested_wait.unwrap(),
            ..TEN_MINUTES
        })
        .enough
    );
}

#[test]
fn an_idle_function_is_promised_nothing() {
    let idle = predict(0.0, TEN_MINUTES, Duration::ZERO, 1)
        .functions
        .remove(0);
    assert_eq!(
        (idle.error_rate, idle.slowdown, idle.enough),
        (None, None, false)
    );
    assert!(
        idle.to_string()
            .ends_with("neither more weight nor a longer wait would be enough."),
        "{idle}"
    );
}

#[test]
fn the_cost_counts_every_look_at_every_target_and_the_longest_approval() {
    // 14 queries for the history and 17 a look: 13 looks, or 1,473 after a day's wait and every doubt.
    let text = predict(600.0, TEN_MINUTES, Duration::from_hours(24), 10).to_string();
    assert!(
        text.ends_with("will cost up to $0.03 with the watch after landing, or $2.52 if the release waits as long as it may.\n"),
        "{text}"
    );
}
