//! The resources of one stack that call one function. No I/O.
//!
//! A resource that is renamed is created under its new name before it is deleted under its old one. Its `delete` would
//! then tear down what the new one uses, so only the last holder of a call sends that.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Holder {
    pub logical_id: String,
    pub physical_id: String,
    /// The Create or Update that made it so, whose deployment lists its targets.
    pub request: String,
    /// A digest of its tenant and payload.
    pub call: String,
    /// It has `InvokeOn: Delete`.
    pub deletes: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(super) struct Holders {
    present: Vec<Holder>,
    /// In the order of their going, so that a request which is tried again finds the same holders after it.
    gone: Vec<Holder>,
}

impl Holders {
    pub fn find(&self, logical_id: &str, physical_id: &str) -> Option<Holder> {
        let mut all = self.present.iter().chain(self.gone.iter().rev());
        let found =
            all.find(|holder| holder.logical_id == logical_id && holder.physical_id == physical_id);
        found.cloned()
    }

    /// A stack deletes only once it has stopped creating and updating, so those that are gone no longer matter.
    pub fn add(&mut self, holder: &Holder) {
        self.gone.clear();
        self.restore(holder);
    }

    pub fn restore(&mut self, holder: &Holder) {
        self.present.retain(|other| {
            other.logical_id != holder.logical_id || other.physical_id != holder.physical_id
        });
        self.present.push(holder.clone());
    }

    /// Takes out what `request` added, if anything. Returns the holders that stay, or went later.
    pub fn remove(&mut self, request: Option<&str>) -> Vec<Holder> {
        let is_own = |holder: &Holder| Some(holder.request.as_str()) == request;
        if let Some(position) = self.present.iter().position(is_own) {
            self.gone.push(self.present.remove(position));
        }
        let later = self
            .gone
            .iter()
            .skip_while(|holder| !is_own(holder))
            .skip(1);
        self.present.iter().chain(later).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holder(name: &str) -> Holder {
        Holder {
            logical_id: name.to_owned(),
            physical_id: "invoke:migrate".to_owned(),
            request: name.to_owned(),
            call: "same".to_owned(),
            deletes: true,
        }
    }

    #[test]
    fn only_the_last_to_go_finds_nobody_else_however_often_each_asks() {
        let mut holders = Holders::default();
        holders.add(&holder("A"));
        holders.add(&holder("B"));
        for _ in 0..2 {
            assert_eq!(holders.remove(Some("A")), [holder("B")]);
            assert_eq!(holders.remove(Some("B")), []);
        }
    }

    #[test]
    fn a_resource_that_is_not_on_record_finds_those_that_are() {
        let mut holders = Holders::default();
        holders.add(&holder("Renamed"));
        assert_eq!(holders.remove(None), [holder("Renamed")]);
    }
}
