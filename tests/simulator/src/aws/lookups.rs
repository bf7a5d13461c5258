//! The services that are only read: Organizations, Parameter Store and CloudFormation.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::wire::{Answer, Call, Refusal, refuse};
use super::{World, page};

/// An organizational unit's direct children.
#[derive(Clone, Default)]
pub struct Unit {
    /// Each with its `State`.
    pub accounts: Vec<(String, &'static str)>,
    pub units: Vec<String>,
}

pub struct Parameter {
    /// `String`, `StringList` or `SecureString`.
    pub kind: &'static str,
    pub value: String,
}

pub struct StackResource {
    pub logical_id: String,
    pub kind: &'static str,
    pub physical_id: String,
}

#[derive(Clone, Copy)]
pub struct StackStatus {
    /// Such as `UPDATE_ROLLBACK_IN_PROGRESS`.
    pub status: &'static str,
    /// When its latest update began. A stack that was never updated has no such time.
    pub updated_at: Option<Timestamp>,
}

/// What can be read of a stack's update.
#[derive(Clone, Default)]
pub struct StackUpdate {
    /// AWS does not say whether this is the old or the new one.
    pub template: Value,
    pub change_set: Option<ChangeSet>,
}

#[derive(Clone)]
pub struct ChangeSet {
    /// Such as `EXECUTE_IN_PROGRESS`.
    pub execution_status: &'static str,
    /// Logical ids, each with its `PolicyAction`.
    pub removals: Vec<(String, &'static str)>,
}

impl World {
    pub(super) fn look_up(&mut self, call: &Call) -> Result<Answer, Refusal> {
        match call.action.as_str() {
            "organizations:ListAccountsForParent" => {
                let accounts = self
                    .unit(call)?
                    .accounts
                    .iter()
                    .map(|(id, state)| json!({"Id": id, "State": state}));
                Ok(organizations_page(call, "Accounts", accounts.collect()))
            }
            "organizations:ListOrganizationalUnitsForParent" => {
                let units = self.unit(call)?.units.iter().map(|id| json!({"Id": id}));
                Ok(organizations_page(
                    call,
                    "OrganizationalUnits",
                    units.collect(),
                ))
            }
            "ssm:GetParameter" => match self
                .site(&call.place)
                .parameters
                .get(call.required("Name")?)
            {
                Some(found) => Ok(Answer::Document(
                    json!({"Parameter": {"Type": found.kind, "Value": found.value}}),
                )),
                None => refuse(400, "ParameterNotFound", ""),
            },
            "cloudformation:DescribeStacks" => self.describe_stack(call),
            "cloudformation:ListStackResources" => self.list_stack_resources(call),
            "cloudformation:GetTemplate" => {
                let template = self.stack_update(call)?.template;
                Ok(Answer::Xml(format!(
                    "<TemplateBody>{template}</TemplateBody>"
                )))
            }
            "cloudformation:DescribeChangeSet" => self.describe_change_set(call),
            other => panic!("the fake does not know {other}"),
        }
    }

    fn unit(&self, call: &Call) -> Result<&Unit, Refusal> {
        if call.place.account != self.home.account {
            return call.denied();
        }
        let unit = self.units.get(call.required("ParentId")?);
        unit.map_or_else(
            || {
                refuse(
                    400,
                    "ParentNotFoundException",
                    "We can't find a root or OU with that ID",
                )
            },
            Ok,
        )
    }

    /// The name of the stack that the call names, by that or by its id.
    fn stack_name<'a>(&mut self, call: &'a Call) -> Result<&'a str, Refusal> {
        let stack = call.required("StackName")?;
        let name = stack.split('/').nth(1).unwrap_or(stack);
        if !self.site(&call.place).stacks.contains_key(name) {
            return refuse(
                400,
                "ValidationError",
                format!("Stack with id {stack} does not exist"),
            );
        }
        Ok(name)
    }

    fn describe_stack(&mut self, call: &Call) -> Result<Answer, Refusal> {
        let name = self.stack_name(call)?;
        let StackStatus { status, updated_at } =
            (self.site(&call.place).stack_statuses.get(name).copied()).unwrap_or(StackStatus {
                status: "CREATE_COMPLETE",
                updated_at: None,
            });
        let updated = updated_at
            .map(|at| format!("<LastUpdatedTime>{at}</LastUpdatedTime>"))
            .unwrap_or_default();
        let change_set = match self.stack_update(call)?.change_set {
            Some(_) => "<ChangeSetId>latest</ChangeSetId>",
            None => "",
        };
        Ok(Answer::Xml(format!(
            "<Stacks><member><StackName>{name}</StackName><CreationTime>{}</CreationTime>\
             <StackStatus>{status}</StackStatus>{updated}{change_set}</member></Stacks>",
            World::timestamp(Duration::ZERO),
        )))
    }

    fn stack_update(&mut self, call: &Call) -> Result<StackUpdate, Refusal> {
        let name = self.stack_name(call)?;
        let update = self.site(&call.place).stack_updates.get(name);
        Ok(update.cloned().unwrap_or_default())
    }

    /// One change to a page.
    fn describe_change_set(&mut self, call: &Call) -> Result<Answer, Refusal> {
        let Some(change_set) = self.stack_update(call)?.change_set else {
            return refuse(404, "ChangeSetNotFound", "ChangeSet does not exist");
        };
        let status = change_set.execution_status;
        let (removals, next) = page(change_set.removals, call.text("NextToken"), 1);
        let mut xml = format!("<ExecutionStatus>{status}</ExecutionStatus><Changes>");
        for (id, policy) in removals {
            xml += &format!(
                "<member><ResourceChange><Action>Remove</Action><LogicalResourceId>{id}</LogicalResourceId>\
                 <PolicyAction>{policy}</PolicyAction></ResourceChange></member>"
            );
        }
        xml += "</Changes>";
        xml.extend(next.map(|next| format!("<NextToken>{next}</NextToken>")));
        Ok(Answer::Xml(xml))
    }

    fn list_stack_resources(&mut self, call: &Call) -> Result<Answer, Refusal> {
        let name = self.stack_name(call)?;
        let resources = &self.site(&call.place).stacks[name];
        let (resources, next) = page(resources.iter().collect(), call.text("NextToken"), 100);
        let mut xml = String::from("<StackResourceSummaries>");
        for StackResource {
            logical_id,
            kind,
            physical_id,
        } in resources
        {
            xml += &format!(
                "<member><LogicalResourceId>{logical_id}</LogicalResourceId><ResourceType>{kind}</ResourceType>\
                 <PhysicalResourceId>{physical_id}</PhysicalResourceId>\
                 <ResourceStatus>CREATE_COMPLETE</ResourceStatus></member>"
            );
        }
        xml += "</StackResourceSummaries>";
        xml.extend(next.map(|next| format!("<NextToken>{next}</NextToken>")));
        Ok(Answer::Xml(xml))
    }
}

/// The first page is always empty, as Organizations warns that any page may be.
fn organizations_page(call: &Call, list: &str, items: Vec<Value>) -> Answer {
    let (items, next) = match call.text("NextToken") {
        None => (Vec::new(), Some("0".to_owned())),
        token => page(items, token, 20),
    };
    Answer::Document(json!({list: items, "NextToken": next}))
}
