//! The template's IAM roles and policies, and which belong together.

use std::collections::HashMap;

use indexmap::IndexSet;

use crate::expression::references;
use crate::template::Template;

pub const ROLE: &str = "AWS::IAM::Role";
const SEPARATE: [&str; 3] = [
    "AWS::IAM::Policy",
    "AWS::IAM::ManagedPolicy",
    "AWS::IAM::RolePolicy",
];

/// Every resource that can hold statements for a role, a user or a group.
pub fn holders(template: &Template) -> Vec<String> {
    let others = [
        ROLE,
        "AWS::IAM::User",
        "AWS::IAM::Group",
        "AWS::IAM::UserPolicy",
        "AWS::IAM::GroupPolicy",
    ];
    template.ids_of(&[&SEPARATE[..], &others].concat())
}

/// The policies that are resources of their own, by the role that they are attached to.
pub struct Attached(HashMap<String, IndexSet<String>>);

impl Attached {
    pub fn of(template: &Template) -> Self {
        let mut by_role = HashMap::<_, IndexSet<_>>::new();
        for policy in template.ids_of(&SEPARATE) {
            let properties = template.properties(&policy);
            let mut roles = references(&properties["Roles"]);
            roles.extend(references(&properties["RoleName"]));
            for role in roles {
                by_role
                    .entry(role.to_owned())
                    .or_default()
                    .insert(policy.clone());
            }
        }
        for role in template.ids_of(&[ROLE]) {
            let listed = references(&template.properties(&role)["ManagedPolicyArns"]).into_iter();
            let policies = listed
                .filter(|id| SEPARATE.contains(&template.kind(id)))
                .map(str::to_owned);
            by_role.entry(role).or_default().extend(policies);
        }
        Self(by_role)
    }

    /// `role` may also be a parameter that holds a role's name.
    pub fn to(&self, role: &str) -> impl Iterator<Item = &String> {
        self.0.get(role).into_iter().flatten()
    }
}
