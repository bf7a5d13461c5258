//! Random APIs, whose answers have ids, clocks, keys in any order and bodies in strings.

use answers::{Answer, Answers, Comparison, compare};
use fastrand::Rng;
use serde_json::{Map, Value, json};

const RUNS: u64 = 1000;
const NAMES: [&str; 12] = [
    "id",
    "total",
    "items",
    "name",
    "createdAt",
    "status",
    "tags",
    "owner",
    "price",
    "next",
    "meta",
    "a/b",
];

/// What a route answers, before a call fills in its ids and clocks.
#[derive(Clone)]
enum Field {
    Fixed(Value),
    Id,
    /// Ticks once in this many milliseconds.
    Clock(u64),
    /// Text with an id in it.
    Link,
    List(Vec<Field>),
    Map(Vec<(String, Field)>),
    InString(Box<Field>),
}

struct Call<'a> {
    rng: &'a mut Rng,
    milliseconds: u64,
}

fn map(rng: &mut Rng, depth: u32) -> Field {
    let mut names = NAMES;
    rng.shuffle(&mut names);
    let count = rng.usize(2..6);
    let entry = |name: &&str| (name.to_string(), field(rng, depth + 1));
    Field::Map(names[..count].iter().map(entry).collect())
}

fn field(rng: &mut Rng, depth: u32) -> Field {
    let choices = if depth < 3 { 11 } else { 7 };
    match rng.u32(..choices) {
        0 => Field::Id,
        1 => Field::Clock(rng.choice([1, 1000, 60_000]).unwrap()),
        2 => Field::Link,
        3 => Field::Fixed(json!(rng.u32(..1000))),
        4 => Field::Fixed(json!(f64::from(rng.u32(..10_000)) / 100.0)),
        5 => Field::Fixed(json!(format!("text {}", rng.u8(..)))),
        6 => Field::Fixed(
            rng.choice([json!(true), json!(false), json!(null)])
                .unwrap(),
        ),
        7 => Field::List((0..rng.u32(..4)).map(|_| field(rng, depth + 1)).collect()),
        8 => Field::InString(Box::new(map(rng, depth))),
        _ => map(rng, depth),
    }
}

impl Call<'_> {
    fn fill(&mut self, field: &Field) -> Value {
        match field {
            Field::Fixed(value) => value.clone(),
            Field::Id => json!(format!("{:x}", self.rng.u64(..))),
            Field::Clock(tick) => json!(self.milliseconds / tick),
            Field::Link => json!(format!("/orders/{}", self.rng.u32(..))),
            Field::List(items) => items.iter().map(|item| self.fill(item)).collect(),
            Field::Map(entries) => {
                let mut entries = Vec::from_iter(entries);
                self.rng.shuffle(&mut entries);
                let filled = entries
                    .iter()
                    .map(|(key, field)| (key.clone(), self.fill(field)));
                Map::from_iter(filled).into()
            }
            Field::InString(inner) => self.fill(inner).to_string().into(),
        }
    }

    fn answer(&mut self, body: &Field) -> Answer {
        self.milliseconds += self.rng.u64(..700);
        let body = self.fill(body).to_string();
        let headers = json!({
            "date": self.fill(&Field::Clock(1000)),
            "x-request-id": self.fill(&Field::Id),
            "content-length": body.len(),
        });
        Answer::Result(json!({"statusCode": 200, "headers": headers, "body": body}).to_string())
    }
}

fn sample(rng: &mut Rng, old: &Field, new: &Field) -> Comparison {
    let mut call = Call {
        milliseconds: rng.u64(..1 << 40),
        rng,
    };
    let answers = Answers {
        first_old: call.answer(old),
        new: call.answer(new),
        second_old: call.answer(old),
    };
    compare("{}", &answers, &[])
}

/// Makes one change somewhere in `field`, and returns its pointer.
fn plant(rng: &mut Rng, field: &mut Field) -> String {
    let step = |key: &str| format!("/{}", key.replace('/', "~1"));
    match field {
        Field::InString(inner) => plant(rng, inner),
        Field::Map(entries) => {
            let index = rng.usize(..entries.len());
            match rng.u32(..8) {
                0 => step(&entries.remove(index).0),
                1 => {
                    entries.push(("added".to_owned(), Field::Id));
                    step("added")
                }
                _ => step(&entries[index].0) + &plant(rng, &mut entries[index].1),
            }
        }
        Field::List(items) if items.is_empty() || rng.u32(..4) == 0 => {
            items.push(Field::Fixed(json!(1)));
            format!("/{}", items.len() - 1)
        }
        Field::List(items) => {
            let index = rng.usize(..items.len());
            format!("/{index}{}", plant(rng, &mut items[index]))
        }
        Field::Fixed(value) => {
            *value = match &*value {
                Value::Number(number) => json!(number.as_f64().unwrap() + 0.01),
                Value::Bool(flag) => json!(!flag),
                other => json!(format!("{other}!")),
            };
            String::new()
        }
        // Another value cannot be told from noise here, but the loss of one can.
        Field::Id | Field::Clock(_) | Field::Link => {
            *field = Field::Fixed(Value::Null);
            String::new()
        }
    }
}

#[test]
fn no_sound_version_is_stopped_even_with_same_answers() {
    for seed in 0..RUNS {
        let rng = &mut Rng::with_seed(seed);
        let route = map(rng, 0);
        assert!(
            !sample(rng, &route, &route).stops_a_release(true),
            "seed {seed}"
        );
    }
}

#[test]
fn a_planted_change_is_reported_at_its_pointer_and_nowhere_else() {
    let mut reported = 0;
    for seed in 0..RUNS {
        let rng = &mut Rng::with_seed(seed);
        let old = map(rng, 0);
        let mut new = old.clone();
        let planted = format!("/body{}", plant(rng, &mut new));
        let differences = sample(rng, &old, &new).differences;
        if matches!(&differences[..], [only] if only.pointer == planted) {
            reported += 1;
        }
    }
    println!("{reported} of {RUNS} planted changes were reported at their pointer");
    assert!(reported * 100 >= RUNS * 99, "only {reported} of {RUNS}");
}
