//! Puts the alias into the callers that the macro knows.

use indexmap::IndexSet;
use serde_json::{Map, Value};

use super::rerouted::Rerouted;
use super::routes::Routes;
use super::survey::Environments;
use crate::dependencies::Dependencies;
use crate::expression::{children_mut, texts};
use crate::kinds::FUNCTION;
use crate::mentions::{Finder, Mention, Spelling};
use crate::qualify::{qualify, qualify_text};
use crate::sites::{ANY_PROPERTY, ASYNC_SETTINGS, SITES, STATE_MACHINE, Tier};
use crate::template::Template;

pub fn callers(
    template: &mut Template,
    dependencies: Dependencies,
    finder: &Finder,
    routes: &Routes,
) -> Vec<Rerouted> {
    let mut rewriter = Rewriter {
        finder,
        routes,
        environments: Environments::of(template),
        dependencies,
    };
    let mut rerouted = Vec::new();
    for &(kind, tier, _, places) in SITES {
        for id in template.ids_of(&[kind]) {
            let written = template.properties(&id);
            let has_own_qualifier = written.get("Qualifier").is_some() && kind != ASYNC_SETTINGS;
            if !written.is_object() || has_own_qualifier {
                continue;
            }
            let mut properties = std::mem::take(template.properties_mut(&id));
            let mut set_aside = Vec::new();
            if kind == STATE_MACHINE {
                set_aside = take_qualified_substitutions(&mut properties);
            }
            let mut caller = Rewritten {
                id: &id,
                kind,
                tier,
                found: IndexSet::new(),
            };
            for &(property, key) in places {
                let holds_a_name = key == "FunctionName"
                    || matches!(property, "FunctionName" | "TargetFunctionArn");
                let names_count = holds_a_name || kind == FUNCTION;
                for (name, value) in &mut properties {
                    if name == property || property == ANY_PROPERTY {
                        under(value, key, &mut |value| {
                            rewriter.rewrite(template, &mut caller, value, names_count)
                        });
                    }
                }
            }
            for (name, value) in set_aside {
                properties["DefinitionSubstitutions"][name] = value;
            }
            *template.properties_mut(&id) = properties;
            for (function, is_first_tier) in caller.found {
                rerouted.push(Rerouted {
                    id: id.clone(),
                    function,
                    is_first_tier,
                });
            }
        }
    }
    rerouted
}

struct Rewriter<'a> {
    finder: &'a Finder,
    routes: &'a Routes,
    environments: Environments,
    dependencies: Dependencies,
}

/// The caller that is being rewritten.
struct Rewritten<'a> {
    id: &'a str,
    kind: &'a str,
    tier: Tier,
    /// Each function, and whether the first tier found it.
    found: IndexSet<(String, bool)>,
}

impl Rewriter<'_> {
    fn rewrite(
        &mut self,
        template: &Template,
        caller: &mut Rewritten,
        value: &mut Value,
        names_count: bool,
    ) {
        if caller.tier == Tier::First {
            qualify(value, &mut |function| {
                let suffix = self.routes.suffix_for(caller.id, function)?;
                caller.found.insert((function.to_owned(), true));
                Some(suffix)
            });
        }
        qualify_text(value, self.finder, names_count, &mut |mention: &Mention| {
            let function = &mention.function;
            // A name is often written out because the function waits for its caller. No alias can come first.
            if !self.applies(caller, mention) || self.dependencies.waits(function, caller.id) {
                return None;
            }
            let suffix = self
                .routes
                .guarded_suffix_for(template, caller.id, mention)?;
            self.dependencies.add(caller.id, function);
            caller.found.insert((function.clone(), false));
            Some(suffix)
        });
    }

    fn applies(&self, caller: &Rewritten, mention: &Mention) -> bool {
        match caller.tier {
            // Its references have been qualified already.
            Tier::First => mention.spelling != Spelling::Reference,
            Tier::Later => true,
            Tier::All => {
                let is_a_call = caller.kind != FUNCTION
                    || (mention.is_whole && self.environments.calls(caller.id, mention));
                is_a_call && self.routes.takes_every_caller(&mention.function)
            }
        }
    }
}

fn under(value: &mut Value, key: &str, each: &mut dyn FnMut(&mut Value)) {
    if key.is_empty() {
        return each(value);
    }
    if let Some(found) = value.get_mut(key) {
        each(found);
    }
    for child in children_mut(value) {
        under(child, key, each);
    }
}

/// Takes out the substitutions that the definition puts a qualifier of its own after, as in `${Name}:$LATEST`.
fn take_qualified_substitutions(properties: &mut Map<String, Value>) -> Vec<(String, Value)> {
    let definitions = ["Definition", "DefinitionString"]
        .into_iter()
        .filter_map(|key| properties.get(key));
    let mut names = IndexSet::new();
    for text in definitions.flat_map(texts) {
        for placeholder in text.split("${").skip(1) {
            if let Some((name, after)) = placeholder.split_once('}')
                && after.starts_with(':')
            {
                names.insert(name.trim_start_matches('!').to_owned());
            }
        }
    }
    let Some(substitutions) = properties.get_mut("DefinitionSubstitutions") else {
        return Vec::new();
    };
    let mut taken = Vec::new();
    for name in names {
        if let Some(value) = substitutions.get_mut(&name) {
            taken.push((name, value.take()));
        }
    }
    taken
}
