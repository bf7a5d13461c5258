//! What the journal needs of DynamoDB.

use anyhow::Result;
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::operation::put_item::builders::PutItemFluentBuilder;
use aws_sdk_dynamodb::types::AttributeValue;

use crate::Source::Docs;
use crate::expect::{malformed, refused, same};
use crate::{Fact, Scene};

const CONDITION_FAILED: &str = "ConditionalCheckFailedException";

pub const FACTS: &[Fact] = &[
    fact!(
        only_the_first_of_two_writers_creates_an_item,
        Docs("amazondynamodb/latest/APIReference/API_PutItem")
    ),
    fact!(
        a_guarded_delete_needs_the_items_present_revision,
        Docs("amazondynamodb/latest/APIReference/API_DeleteItem")
    ),
    fact!(
        a_query_gives_a_range_in_order_and_in_pages,
        Docs("amazondynamodb/latest/APIReference/API_Query")
    ),
    fact!(
        an_item_holds_at_most_400_kb,
        Docs("amazondynamodb/latest/APIReference/API_BatchWriteItem")
    ),
];

/// A partition of one fact's own.
struct Partition {
    client: Client,
    table: String,
    pk: AttributeValue,
}

impl Partition {
    fn new(scene: &Scene) -> Self {
        Self {
            client: Client::new(&scene.setting.config),
            table: scene.setting.stack.name.clone(),
            pk: text(&scene.name()),
        }
    }

    fn put(&self, sk: &str, rev: &str) -> PutItemFluentBuilder {
        self.client
            .put_item()
            .table_name(&self.table)
            .item("pk", self.pk.clone())
            .item("sk", text(sk))
            .item("rev", text(rev))
    }

    async fn rev(&self, sk: &str) -> Result<Option<AttributeValue>> {
        let get = self
            .client
            .get_item()
            .table_name(&self.table)
            .key("pk", self.pk.clone())
            .key("sk", text(sk));
        Ok(get
            .consistent_read(true)
            .send()
            .await?
            .item
            .and_then(|mut item| item.remove("rev")))
    }
}

fn text(value: &str) -> AttributeValue {
    AttributeValue::S(value.to_owned())
}

async fn only_the_first_of_two_writers_creates_an_item(scene: &Scene<'_>) -> Result<()> {
    let items = Partition::new(scene);
    let create = |rev| {
        items
            .put("lock", rev)
            .condition_expression("attribute_not_exists(pk)")
            .send()
    };
    create("first").await?;
    refused(create("second").await, 400, CONDITION_FAILED)?;
    same(items.rev("lock").await?, Some(text("first")))
}

async fn a_guarded_delete_needs_the_items_present_revision(scene: &Scene<'_>) -> Result<()> {
    let items = Partition::new(scene);
    items.put("lock", "2").send().await?;
    let delete = items
        .client
        .delete_item()
        .table_name(&items.table)
        .key("pk", items.pk.clone())
        .key("sk", text("lock"));
    let delete = |rev| {
        delete
            .clone()
            .condition_expression("rev = :rev")
            .expression_attribute_values(":rev", text(rev))
            .send()
    };
    refused(delete("1").await, 400, CONDITION_FAILED)?;
    delete("2").await?;
    same(items.rev("lock").await?, None)
}

async fn a_query_gives_a_range_in_order_and_in_pages(scene: &Scene<'_>) -> Result<()> {
    let items = Partition::new(scene);
    for sk in ["c", "a", "d", "b"] {
        items.put(sk, "1").send().await?;
    }
    let query = items
        .client
        .query()
        .table_name(&items.table)
        .consistent_read(true)
        .scan_index_forward(false)
        .limit(2);
    let query = query
        .key_condition_expression("pk = :pk AND sk BETWEEN :first AND :last")
        .expression_attribute_values(":pk", items.pk.clone())
        .expression_attribute_values(":first", text("a"))
        .expression_attribute_values(":last", text("c"));
    let found = query.into_paginator().items().send().try_collect().await?;
    same(
        Vec::from_iter(found.iter().map(|item| item["sk"].clone())),
        ["c", "b", "a"].map(text),
    )
}

async fn an_item_holds_at_most_400_kb(scene: &Scene<'_>) -> Result<()> {
    let items = Partition::new(scene);
    items.put("large", &"x".repeat(399 * 1024)).send().await?;
    malformed(items.put("larger", &"x".repeat(401 * 1024)).send().await)
}
