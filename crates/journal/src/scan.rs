//! Going over the whole table, for what no index lists.

use jiff::Timestamp;
use model::{Owner, Pass, Place};
use platform::AwsError;

use crate::item::Address;
use crate::{Journal, Key, Result};

/// Items read in one call.
const PAGE: i32 = 1000;

pub enum Found {
    /// By id.
    Release(String),
    /// By request.
    Invocation(String),
    Resource(Owner),
    /// Once for each of its aliases.
    Function {
        place: Place,
        name: String,
    },
}

struct Page {
    found: Vec<Found>,
    /// The keys of its last item, unless that is the table's last.
    last: Option<(String, String)>,
}

impl Journal {
    /// Goes on with the pass that is recorded under `key`, a page at a time, until its end or `until`. A page may be
    /// visited twice.
    pub async fn pass<E: From<crate::Error>>(
        &self,
        key: &Key<Pass>,
        until: Timestamp,
        visit: impl AsyncFn(Vec<Found>) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let mut after = self
            .get(key)
            .await?
            .and_then(|pass| pass.into_inner().after);
        while self.clock.now() < until {
            let page = self.scan(after).await?;
            visit(page.found).await?;
            after = page.last;
            let advance = |pass: &mut Pass| {
                pass.after = after.clone();
                if after.is_none() {
                    pass.finished = Some(self.clock.now());
                }
            };
            self.modify(key, advance).await?;
            if after.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// Every custom resource that has ever sent a request. It reads the whole table.
    pub async fn resources(&self) -> Result<Vec<Owner>> {
        let mut resources = Vec::new();
        let mut after = None;
        loop {
            let page = self.scan(after).await?;
            for found in page.found {
                if let Found::Resource(owner) = found {
                    resources.push(owner);
                }
            }
            after = page.last;
            if after.is_none() {
                return Ok(resources);
            }
        }
    }

    async fn scan(&self, after: Option<(String, String)>) -> Result<Page> {
        let request = self
            .client
            .scan()
            .table_name(&self.table)
            .consistent_read(true)
            .limit(PAGE)
            .projection_expression("pk, sk")
            .set_exclusive_start_key(after.map(|(pk, sk)| Address { pk, sk }.attributes()));
        let page = self.in_turn(|| request.send()).await;
        let page = page.map_err(|error| AwsError::new("dynamodb:Scan", &error))?;
        let addresses = page.items().iter().filter_map(Address::of);
        let last = page.last_evaluated_key().and_then(Address::of);
        Ok(Page {
            found: addresses.filter_map(Found::at).collect(),
            last: last.map(|Address { pk, sk }| (pk, sk)),
        })
    }
}

impl Found {
    fn at(Address { pk, sk }: Address) -> Option<Self> {
        let (kind, name) = pk.split_once('#')?;
        match (kind, sk.as_str()) {
            ("release", "head") => Some(Self::Release(name.to_owned())),
            ("invocation", "outcome") => Some(Self::Invocation(name.to_owned())),
            ("function", sk) if sk.starts_with("alias#") => {
                let mut parts = name.splitn(3, '#').map(str::to_owned);
                let place = Place {
                    account: parts.next()?,
                    region: parts.next()?,
                };
                Some(Self::Function {
                    place,
                    name: parts.next()?,
                })
            }
            ("resource", "requests") => {
                let (stack_id, logical_id) = name.split_once('#')?;
                Some(Self::Resource(Owner {
                    stack_id: stack_id.to_owned(),
                    logical_id: logical_id.to_owned(),
                }))
            }
            _ => None,
        }
    }
}
