//! Puts the alias into the callers that the macro knows.

use indexmap::IndexSet;
use serde_json::{Map, Value};

use super::Rerouted;
use super::qualify::{qualify, qualify_text};
use super::routes::Routes;
use super::sites::{ANY_PROPERTY, ASYNC_SETTINGS, SITES, STATE_MACHINE, Tier};
use super::survey::Environments;
use crate::dependencies::Dependencies;
use crate::expression::{children_mut, descendants};
use crate::mentions::{Finder, Mention, Spelling};
use crate::template::{FUNCTION, Template};

pub fn callers(
    template: &mut Template,
    mut dependencies: Dependencies,
    finder: &Finder,
    routes: &Routes,
) -> Vec<Rerouted> {
    let environments = Environments::of(template);
    let mut rerouted = Vec::new();
    for &(kind, tier, _, places) in SITES {
        for id in template.ids_of(&[kind]) {
            let written = template.properties(&id);
            if !written.is_object() || written.get("Qualifier").is_some() && kind != ASYNC_SETTINGS
            {
                continue;
            }
            let mut properties = std::mem::take(template.properties_mut(&id));
            let set_aside = if kind == STATE_MACHINE {
                take_qualified_substitutions(&mut properties)
            } else {
                vec![]
            };
            // Each function, and whether the first tier found it.
            let mut found = IndexSet::new();
            let mut rewrite = |value: &mut Value, names_count: bool| {
                if tier == Tier::First {
                    qualify(value, &mut |function| {
                        let suffix = routes.suffix_for(&id, function)?;
                        found.insert((function.to_owned(), true));
                        Some(suffix)
                    });
                }
                qualify_text(value, finder, names_count, &mut |mention: &Mention| {
                    let function = &mention.function;
                    let applies = match tier {
                        Tier::First => mention.spelling != Spelling::Reference,
                        Tier::Later => true,
                        Tier::All
                            if kind == FUNCTION
                                && !(mention.is_whole && environments.calls(&id, mention)) =>
                        {
                            false
                        }
                        Tier::All => routes.takes_every_caller(function),
                    };
                    // A name is often written out because the function waits for its caller. No alias can come first.
                    if !applies || dependencies.waits(function, &id) {
                        return None;
                    }
                    let suffix = routes.guarded_suffix_for(template, &id, mention)?;
                    dependencies.add(&id, function);
                    found.insert((function.clone(), false));
                    Some(suffix)
                });
            };
            for &(property, key) in places {
                let names_count = kind == FUNCTION
                    || key == "FunctionName"
                    || matches!(property, "FunctionName" | "TargetFunctionArn");
                for (_, value) in properties
                    .iter_mut()
                    .filter(|(name, _)| *name == property || property == ANY_PROPERTY)
                {
                    under(value, key, &mut |value| rewrite(value, names_count));
                }
            }
            for (name, value) in set_aside {
                properties["DefinitionSubstitutions"][name] = value;
            }
            *template.properties_mut(&id) = properties;
            let found = found.into_iter();
            rerouted.extend(found.map(|(function, is_first_tier)| Rerouted {
                id: id.clone(),
                function,
                is_first_tier,
            }));
        }
    }
    rerouted
}

fn under(value: &mut Value, key: &str, each: &mut dyn FnMut(&mut Value)) {
    if key.is_empty() {
        return each(value);
    }
    if let Some(found) = value.get_mut(key) {
        each(found);
    }
    children_mut(value)
        .into_iter()
        .for_each(|child| under(child, key, each));
}

/// Takes out the substitutions that the definition puts a qualifier of its own after, as in `${Name}:$LATEST`.
fn take_qualified_substitutions(properties: &mut Map<String, Value>) -> Vec<(String, Value)> {
    let definitions = ["Definition", "DefinitionString"]
        .into_iter()
        .filter_map(|key| properties.get(key));
    let texts = definitions.flat_map(descendants).filter_map(Value::as_str);
    let names = texts
        .flat_map(|text| text.split("${").skip(1))
        .filter_map(|rest| {
            let (name, after) = rest.split_once('}')?;
            after
                .starts_with(':')
                .then(|| name.trim_start_matches('!').to_owned())
        });
    let names: IndexSet<_> = names.collect();
    let Some(substitutions) = properties.get_mut("DefinitionSubstitutions") else {
        return Vec::new();
    };
    names
        .into_iter()
        .filter_map(|name| {
            substitutions
                .get_mut(&name)
                .map(|value| (name, value.take()))
        })
        .collect()
}
