use judge::{History, Latency, Period, Span};

fn week(periods: &[(f64, f64)]) -> History {
    let period = |&(calls, errors): &(f64, f64)| Period { calls, errors };
    History {
        week: periods.iter().map(period).collect(),
        ..History::default()
    }
}

#[test]
fn the_ceiling_is_the_highest_of_one_percent_twice_the_usual_rate_and_the_worst_ten_minutes() {
    let clean = (100_000.0, 0.0);
    for (periods, ceiling) in [
        (vec![clean], 0.01),
        (vec![(99_999.0, 2_999.5)], 0.06),
        (vec![clean, (20.0, 5.0)], 0.25),
        (vec![clean, (19.0, 5.0)], 0.01),
    ] {
        let usual = week(&periods).usual().unwrap();
        assert!((usual.error_ceiling - ceiling).abs() < 1e-9, "{periods:?}");
    }
    assert_eq!(week(&[(0.0, 0.0)]).usual(), None);
}

#[test]
fn an_alias_is_steady_if_no_ten_minutes_of_its_last_hour_were_idle() {
    for (calls, steady) in [
        (vec![0.0, 0.0, 600.0], true),
        (vec![0.0, 5.0, 600.0], true),
        (vec![600.0, 0.0, 600.0], false),
        (vec![600.0, 600.0, 0.0], false),
    ] {
        let periods: Vec<_> = calls.iter().map(|calls| (*calls, 0.0)).collect();
        assert_eq!(week(&periods).usual().unwrap().steady, steady, "{calls:?}");
    }
}

#[test]
fn the_new_versions_limits_come_from_the_weeks_slow_hours_or_allow_for_hosts_not_yet_met() {
    let limits_after = |medians: Vec<f64>| {
        let mut history = History {
            durations: Some([70.0; 3]),
            ..History::default()
        };
        let queries = Span::WeekByHours.queries(&[]);
        let durations = queries.iter().filter(|query| query.metric == "Duration");
        let hours = || medians.iter().copied().enumerate();
        let points =
            durations.flat_map(|query| hours().map(move |(hour, time)| (query, hour, time)));
        history.record(Span::WeekByHours, &[], points);
        Latency::new(&history, Some(1.2))
    };
    let limits = |new| Latency::Limits {
        old: [70.0; 3],
        new: [new; 3],
    };
    let hours = [vec![70.0; 60], vec![100.0; 38], vec![900.0; 2]].concat();
    assert_eq!(limits_after(hours), limits(120.0));
    assert_eq!(limits_after(vec![70.0]), limits(112.56));
}
