//! Going over the whole table, for what no index lists.

use model::{Owner, Pass};
use platform::AwsError;

use crate::keys::Address;
use crate::{Journal, Key, Result};

/// Items read in one call.
const PAGE: i32 = 1000;

pub enum Found {
    /// By id.
    Release(String),
    /// By request.
    Invocation(String),
    Resource(Owner),
}

impl Journal {
    /// Goes on with the pass that is recorded under `key`, a page at a time, for as long as `may_go_on` holds.
    /// A page may be visited twice. Returns whether the pass reached the end.
    pub async fn pass<E: From<crate::Error>>(
        &self,
        key: &Key<Pass>,
        may_go_on: impl Fn() -> bool,
        visit: impl AsyncFn(Vec<Found>) -> std::result::Result<(), E>,
    ) -> std::result::Result<bool, E> {
        let mut after = self
            .get(key)
            .await?
            .and_then(|pass| pass.into_inner().after);
        while may_go_on() {
            let (found, next) = self.scan(after).await?;
            visit(found).await?;
            let finished = next.is_none().then(|| self.clock.now());
            self.modify(key, |pass| {
                *pass = Pass {
                    after: next.clone(),
                    finished: finished.or(pass.finished),
                }
            })
            .await?;
            if next.is_none() {
                return Ok(true);
            }
            after = next;
        }
        Ok(false)
    }

    async fn scan(
        &self,
        after: Option<(String, String)>,
    ) -> Result<(Vec<Found>, Option<(String, String)>)> {
        let request = self
            .client
            .scan()
            .table_name(&self.table)
            .consistent_read(true)
            .limit(PAGE)
            .projection_expression("pk, sk")
            .set_exclusive_start_key(after.map(|(pk, sk)| Address { pk, sk }.attributes()));
        let page = self
            .in_turn(|| request.send())
            .await
            .map_err(|error| AwsError::new("dynamodb:Scan", &error))?;
        let found = page
            .items()
            .iter()
            .filter_map(Address::of)
            .filter_map(Found::at)
            .collect();
        Ok((
            found,
            page.last_evaluated_key()
                .and_then(Address::of)
                .map(|Address { pk, sk }| (pk, sk)),
        ))
    }
}

impl Found {
    fn at(Address { pk, sk }: Address) -> Option<Self> {
        match (pk.split_once('#')?, sk.as_str()) {
            (("release", id), "head") => Some(Self::Release(id.to_owned())),
            (("invocation", request), "outcome") => Some(Self::Invocation(request.to_owned())),
            (("resource", owner), "requests") => {
                let (stack_id, logical_id) = owner.split_once('#')?;
                Some(Self::Resource(Owner {
                    stack_id: stack_id.to_owned(),
                    logical_id: logical_id.to_owned(),
                }))
            }
            _ => None,
        }
    }
}
