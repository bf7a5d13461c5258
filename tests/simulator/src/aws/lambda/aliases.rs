//! Aliases and their RevisionId.

use lambda_rules::versions::check_revision;
use lambda_rules::{Refusal, Routing, aliases, conflict};
use serde_json::{Value, json};

use super::Addressed;
use super::function::Function;

pub(super) struct Alias {
    pub routing: Routing,
    pub description: String,
    pub revision: u64,
}

impl Function {
    pub fn routing(&self, alias: &str) -> Option<Routing> {
        self.aliases.get(alias).map(|alias| alias.routing.clone())
    }

    pub fn description(&self, alias: &str) -> &str {
        &self.aliases[alias].description
    }

    /// Creates or moves an alias, as someone else would.
    pub fn point(&mut self, alias: &str, routing: Routing) {
        let description = self
            .aliases
            .remove(alias)
            .map(|old| old.description)
            .unwrap_or_default();
        let revision = self.next_revision();
        self.aliases.insert(
            alias.to_owned(),
            Alias {
                routing,
                description,
                revision,
            },
        );
    }

    pub fn set_description(&mut self, alias: &str, description: &str) {
        let revision = self.next_revision();
        let alias = self.aliases.get_mut(alias).expect("the alias exists");
        (alias.description, alias.revision) = (description.to_owned(), revision);
    }

    pub fn delete_alias(&mut self, alias: &str) -> Value {
        self.aliases.remove(alias);
        self.provisioned.remove(alias);
        json!({})
    }

    pub(super) fn get_alias(&mut self, to: &Addressed, name: &str) -> Result<Value, Refusal> {
        self.stale.read(name).unwrap_or_else(|| {
            self.stored_alias(to, name)
                .map_or_else(|| to.not_found("Alias"), Ok)
        })
    }

    fn stored_alias(&self, to: &Addressed, name: &str) -> Option<Value> {
        self.aliases.get(name).map(|alias| alias.document(to, name))
    }

    pub(super) fn list_aliases(&self, to: &Addressed) -> Value {
        let wanted = |alias: &Alias| {
            to.call
                .text("FunctionVersion")
                .is_none_or(|only| only == alias.routing.version)
        };
        let aliases = self.aliases.iter().filter(|(_, alias)| wanted(alias));
        to.page(
            "Aliases",
            aliases
                .map(|(name, alias)| alias.document(to, name))
                .collect(),
        )
    }

    pub(super) fn create_alias(&mut self, to: &Addressed, name: &str) -> Result<Value, Refusal> {
        aliases::check_name(name)?;
        if self.aliases.contains_key(name) {
            return conflict(&format!("Alias already exists: {}:{name}", to.arn));
        }
        self.write(to, name)
    }

    pub(super) fn update_alias(&mut self, to: &Addressed, name: &str) -> Result<Value, Refusal> {
        let Some(current) = self.stored_alias(to, name) else {
            return to.not_found("Alias");
        };
        check_revision(&to.call.input, &current)?;
        self.write(to, name)
    }

    pub(super) fn remove_alias(&mut self, to: &Addressed, name: &str) -> Value {
        self.stale
            .note_write(name, self.stored_alias(to, name), &self.switches);
        self.delete_alias(name)
    }

    fn write(&mut self, to: &Addressed, name: &str) -> Result<Value, Refusal> {
        let requested =
            aliases::requested(&to.call.input, self.routing(name).as_ref(), &self.switches)?;
        let found: Vec<_> = requested
            .versions()
            .map(|version| self.configuration(to, version))
            .collect();
        aliases::check_versions(&requested, &found, &to.arn, &self.switches)?;
        let routing = self.warm_up_towards(name, &requested, to.now)?;
        self.stale
            .note_write(name, self.stored_alias(to, name), &self.switches);
        self.point(name, routing);
        if let Some(description) = to.call.text("Description") {
            self.set_description(name, description);
        }
        Ok(aliases::reply(
            self.aliases[name].document(to, name),
            &requested,
            &self.switches,
        ))
    }
}

impl Alias {
    fn document(&self, to: &Addressed, name: &str) -> Value {
        let mut document = json!({
            "AliasArn": format!("{}:{name}", to.arn),
            "Name": name,
            "Description": self.description,
            "RevisionId": self.revision.to_string(),
        });
        self.routing.show(&mut document);
        document
    }
}
