//! The journal's table. It knows only the expressions that the journal uses, and refuses any other.

use std::collections::BTreeMap;
use std::ops::Bound;

use serde_json::{Value, json};

use super::wire::{Answer, Call, Refusal, refuse};

const ITEM_LIMIT: usize = 400 * 1024;
const PAGE_LIMIT: usize = 1024 * 1024;

#[derive(Default)]
pub struct Table {
    /// Each item as DynamoDB JSON text, by `pk` and `sk`.
    items: BTreeMap<(String, String), String>,
    pub bytes_written: usize,
    pub bytes_read: usize,
    pub largest_item: usize,
    /// The largest that is not a manifest's list of accounts.
    pub largest_record: usize,
    /// What on-demand billing counts, with every read strongly consistent.
    pub write_units: usize,
    pub read_units: usize,
}

impl Table {
    pub fn items(&self) -> impl Iterator<Item = Value> {
        self.items.values().map(|item| parse(item))
    }

    pub fn insert(&mut self, item: &Value) {
        self.items.insert(key_of(item), item.to_string());
    }

    /// Removes every item whose partition key starts so.
    pub fn remove_partitions(&mut self, start: &str) {
        self.items.retain(|(pk, _), _| !pk.starts_with(start));
    }

    pub(super) fn serve(&mut self, call: &Call) -> Result<Answer, Refusal> {
        let input = &call.input;
        let is_read = matches!(
            call.action.as_str(),
            "dynamodb:GetItem" | "dynamodb:Query" | "dynamodb:Scan"
        );
        assert!(
            !is_read || input["ConsistentRead"] == true,
            "the fake has no stale reads to give"
        );
        Ok(Answer::Document(match call.action.as_str() {
            "dynamodb:GetItem" => {
                let item = self.get(&input["Key"]);
                self.count_read(item.as_ref().map_or(0, size));
                item.map_or(json!({}), |item| json!({"Item": item}))
            }
            "dynamodb:PutItem" => {
                let item = &input["Item"];
                let (size, (pk, sk)) = (size(item), key_of(item));
                if size > ITEM_LIMIT
                    || !(1..=2048).contains(&pk.len())
                    || !(1..=1024).contains(&sk.len())
                {
                    return refuse(
                        400,
                        "ValidationException",
                        "The item or its key is empty or too large",
                    );
                }
                self.check_condition(call, item)?;
                self.insert(item);
                self.bytes_written += size;
                self.write_units += size.div_ceil(1024);
                self.largest_item = self.largest_item.max(size);
                self.largest_record = self
                    .largest_record
                    .max(if sk == "fleet" { 0 } else { size });
                json!({})
            }
            "dynamodb:DeleteItem" => {
                self.check_condition(call, &input["Key"])?;
                let old = self.items.remove(&key_of(&input["Key"]));
                self.write_units += old.map_or(1, |old| size(&parse(&old)).div_ceil(1024));
                json!({})
            }
            "dynamodb:Query" => self.query(call)?,
            "dynamodb:Scan" => self.scan(call),
            other => panic!("the fake does not know {other}"),
        }))
    }

    fn get(&self, key: &Value) -> Option<Value> {
        self.items.get(&key_of(key)).map(|item| parse(item))
    }

    fn count_read(&mut self, bytes: usize) {
        self.bytes_read += bytes;
        self.read_units += bytes.div_ceil(4096).max(1);
    }

    fn check_condition(&self, call: &Call, key: &Value) -> Result<(), Refusal> {
        let Some(condition) = call.text("ConditionExpression") else {
            return Ok(());
        };
        let values = &call.input["ExpressionAttributeValues"];
        if let Some(unused) = values
            .as_object()
            .into_iter()
            .flatten()
            .find(|(name, _)| !condition.contains(*name))
        {
            return refuse(
                400,
                "ValidationException",
                format!("Value {} is unused in expressions", unused.0),
            );
        }
        let current = self.get(key);
        let holds = |term: &str| match term.split_once(" = ") {
            Some(("rev", name)) => current
                .as_ref()
                .is_some_and(|item| item["rev"] == values[name]),
            None if term == "attribute_not_exists(pk)" => current.is_none(),
            _ => panic!("the fake does not know the condition {condition}"),
        };
        if condition.split(" OR ").any(holds) {
            return Ok(());
        }
        refuse(
            400,
            "ConditionalCheckFailedException",
            "The conditional request failed",
        )
    }

    /// It gives only the keys, and is billed for the whole items.
    fn scan(&mut self, call: &Call) -> Value {
        assert_eq!(call.input["ProjectionExpression"], "pk, sk");
        let after = call
            .input
            .get("ExclusiveStartKey")
            .map(key_of)
            .map_or(Bound::Unbounded, Bound::Excluded);
        let limit = call.input["Limit"]
            .as_u64()
            .map_or(usize::MAX, |limit| limit as usize);
        let (mut keys, mut bytes, mut is_cut) = (Vec::new(), 0, false);
        for ((pk, sk), item) in self.items.range((after, Bound::Unbounded)) {
            bytes += item.len();
            keys.push(json!({"pk": {"S": pk}, "sk": {"S": sk}}));
            is_cut = keys.len() == limit || bytes >= PAGE_LIMIT;
            if is_cut {
                break;
            }
        }
        self.count_read(bytes);
        json!({"Count": keys.len(), "LastEvaluatedKey": keys.last().filter(|_| is_cut), "Items": keys})
    }

    fn query(&mut self, call: &Call) -> Result<Value, Refusal> {
        let input = &call.input;
        assert_eq!(
            input["KeyConditionExpression"],
            "pk = :pk AND sk BETWEEN :first AND :last"
        );
        let [pk, first, last] =
            [":pk", ":first", ":last"].map(|name| text(&input["ExpressionAttributeValues"][name]));
        if first.is_empty() || first > last {
            return refuse(
                400,
                "ValidationException",
                "The BETWEEN operator's bounds are empty or out of order",
            );
        }
        let mut range: Vec<_> = self.items.range((pk.clone(), first)..=(pk, last)).collect();
        let forward = input["ScanIndexForward"] != false;
        if !forward {
            range.reverse();
        }
        if let Some(after) = input.get("ExclusiveStartKey").map(key_of) {
            range.retain(|(key, _)| {
                if forward {
                    **key > after
                } else {
                    **key < after
                }
            });
        }
        let limit = input["Limit"]
            .as_u64()
            .map_or(usize::MAX, |limit| limit as usize);
        let (mut items, mut bytes, mut last_key) = (Vec::new(), 0, None);
        for (_, item) in range {
            let item = parse(item);
            bytes += size(&item);
            let key = json!({"pk": item["pk"], "sk": item["sk"]});
            items.push(item);
            if items.len() == limit || bytes >= PAGE_LIMIT {
                last_key = Some(key);
                break;
            }
        }
        self.count_read(bytes);
        let mut reply = json!({"Count": items.len(), "Items": items});
        if let Some(key) = last_key {
            reply["LastEvaluatedKey"] = key;
        }
        Ok(reply)
    }
}

fn parse(item: &str) -> Value {
    serde_json::from_str(item).expect("the fake wrote it")
}

fn text(attribute: &Value) -> String {
    attribute["S"]
        .as_str()
        .expect("a string attribute")
        .to_owned()
}

fn key_of(item: &Value) -> (String, String) {
    (text(&item["pk"]), text(&item["sk"]))
}

fn size(item: &Value) -> usize {
    let attributes = item.as_object().into_iter().flatten();
    attributes
        .map(|(name, value)| {
            name.len()
                + value["S"]
                    .as_str()
                    .or(value["N"].as_str())
                    .map_or(0, str::len)
        })
        .sum()
}
