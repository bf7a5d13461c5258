//! Evaluates a template as CloudFormation would, under one choice of conditions. It shares no code with the macro.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

pub const FUNCTIONS: &str = "arn:aws:lambda:eu-west-1:111111111111:function:";

pub struct World<'a> {
    template: &'a Value,
    holding: &'a [&'a str],
    /// The resources that exist, with their properties resolved.
    pub resources: BTreeMap<String, Value>,
    needs: BTreeMap<String, BTreeSet<String>>,
}

impl<'a> World<'a> {
    pub fn new(template: &'a Value, holding: &'a [&'a str]) -> Self {
        let mut world = Self {
            template,
            holding,
            resources: BTreeMap::new(),
            needs: BTreeMap::new(),
        };
        for (id, resource) in template["Resources"].as_object().unwrap() {
            if resource["Condition"]
                .as_str()
                .is_none_or(|condition| world.holds(condition))
            {
                let mut needs = strings(&resource["DependsOn"])
                    .into_iter()
                    .map(str::to_owned)
                    .collect();
                let resolved = world.resolve(resource, &mut needs);
                world.resources.insert(id.clone(), resolved);
                world.needs.insert(id.clone(), needs);
            }
        }
        world
    }

    pub fn waits(&self, id: &str, first: &str) -> bool {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![id]);
        while let Some(next) = pending.pop() {
            pending.extend(
                self.needs
                    .get(next)
                    .into_iter()
                    .flatten()
                    .map(String::as_str)
                    .filter(|it| seen.insert(*it)),
            );
        }
        seen.contains(first)
    }

    /// Each resource that needs one which does not exist, and that one.
    pub fn dangling(&self) -> Vec<(&String, &String)> {
        let all = self
            .needs
            .iter()
            .flat_map(|(id, needs)| needs.iter().map(move |first| (id, first)));
        all.filter(|(_, first)| !self.resources.contains_key(*first))
            .collect()
    }

    pub fn of_type(&self, kind: &'a str) -> impl Iterator<Item = (&String, &Value)> {
        self.resources
            .iter()
            .filter(move |(_, it)| it["Type"] == kind)
            .map(|(id, it)| (id, &it["Properties"]))
    }

    /// The macro's own conditions are built from the author's, which the test decides.
    fn holds(&self, condition: &str) -> bool {
        match condition.starts_with("LambdaRelease") {
            true => self.test(&self.template["Conditions"][condition]),
            false => self.holding.contains(&condition),
        }
    }

    fn test(&self, test: &Value) -> bool {
        let (operator, operands) = test.as_object().unwrap().iter().next().unwrap();
        let mut results = operands
            .as_array()
            .into_iter()
            .flatten()
            .map(|operand| self.test(operand));
        match operator.as_str() {
            "Condition" => self.holds(operands.as_str().unwrap()),
            "Fn::And" => results.all(|holds| holds),
            "Fn::Or" => results.any(|holds| holds),
            _ => !results.next().unwrap(),
        }
    }

    fn resolve(&self, value: &Value, needs: &mut BTreeSet<String>) -> Value {
        if let Some(choice) = value.get("Fn::If") {
            self.resolve(
                &choice[if self.holds(choice[0].as_str().unwrap()) {
                    1
                } else {
                    2
                }],
                needs,
            )
        } else if let Some(name) = value.get("Ref") {
            self.look_up(name.as_str().unwrap(), needs)
        } else if let Some(path) = value.get("Fn::GetAtt") {
            self.look_up(&strings(path).join("."), needs)
        } else if let Some(join) = value.get("Fn::Join") {
            strings(&self.resolve(&join[1], needs))
                .join(join[0].as_str().unwrap())
                .into()
        } else if let Some(sub) = value.get("Fn::Sub") {
            let variables = self.resolve(&sub[1], needs);
            let mut pieces = sub.as_str().or(sub[0].as_str()).unwrap().split("${");
            let mut text = pieces.next().unwrap().to_owned();
            for (name, rest) in pieces.map(|piece| piece.split_once('}').unwrap()) {
                let filled = match name.strip_prefix('!') {
                    Some(literal) => json!(format!("${{{literal}}}")),
                    None => variables
                        .get(name)
                        .cloned()
                        .unwrap_or_else(|| self.look_up(name, needs)),
                };
                text = text + filled.as_str().unwrap() + rest;
            }
            text.into()
        } else if let Some(map) = value.as_object() {
            map.iter()
                .map(|(key, it)| (key, self.resolve(it, needs)))
                .filter(|(_, it)| !it.is_null())
                .collect()
        } else if let Some(list) = value.as_array() {
            list.iter()
                .map(|item| self.resolve(item, needs))
                .filter(|item| !item.is_null())
                .collect()
        } else {
            value.clone()
        }
    }

    /// A function gives its name or its ARN, and any other resource `<Id>`.
    fn look_up(&self, path: &str, needs: &mut BTreeSet<String>) -> Value {
        let id = path.split('.').next().unwrap();
        let resource = &self.template["Resources"][id];
        needs.extend(resource.is_object().then(|| id.to_owned()));
        let name = resource["Properties"]["FunctionName"]
            .as_str()
            .unwrap_or(id);
        match id {
            "AWS::NoValue" => Value::Null,
            "AWS::Region" => "eu-west-1".into(),
            "AWS::AccountId" => "111111111111".into(),
            _ if resource["Type"] != "AWS::Lambda::Function" => format!("<{id}>").into(),
            _ if path == id => name.into(),
            _ => format!("{FUNCTIONS}{name}").into(),
        }
    }
}

pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(map) => map.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

pub fn assert_no_cycle(template: &Value) {
    let conditions: Vec<_> = template["Conditions"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, _)| &**name)
        .collect();
    let world = World::new(template, &conditions);
    let in_a_cycle: Vec<_> = world
        .resources
        .keys()
        .filter(|id| world.waits(id, id))
        .collect();
    assert!(in_a_cycle.is_empty(), "{in_a_cycle:?} in {template:#}");
}
