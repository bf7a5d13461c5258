//! The backend account's organization.

use crate::{Site, Testbed};

impl Testbed {
    /// A new organizational unit, under `parent` or else the root. Returns its id.
    pub async fn unit(&self, short: &str, parent: Option<&str>) -> String {
        let root = self.root().await;
        let create = self
            .organizations()
            .create_organizational_unit()
            .name(self.name(short));
        let created = create
            .parent_id(parent.unwrap_or(&root))
            .send()
            .await
            .expect("a new unit");
        created
            .organizational_unit
            .and_then(|unit| unit.id)
            .expect("the unit's id")
    }

    /// A new account in `unit`, with the spoke role.
    pub async fn member(&self, unit: &str) -> Site {
        let name = self.name(&fastrand::u32(..).to_string());
        let create = self
            .organizations()
            .create_account()
            .email(format!("{name}@example.com"))
            .account_name(name);
        let created = create
            .send()
            .await
            .expect("a new account")
            .create_account_status;
        let id = created
            .and_then(|status| status.account_id)
            .expect("the account's id");
        let place = self
            .organizations()
            .move_account()
            .account_id(&id)
            .source_parent_id(self.root().await);
        place
            .destination_parent_id(unit)
            .send()
            .await
            .expect("the account to move");
        let site = self.account_numbered(&id).await;
        self.add_spoke_role(&site).await;
        site
    }

    /// Closes a member account. It stays in its unit, but is no longer active.
    pub async fn close_account(&self, member: &Site) {
        self.organizations()
            .close_account()
            .account_id(member.account())
            .send()
            .await
            .expect("the account to close");
    }

    pub fn organizations(&self) -> aws_sdk_organizations::Client {
        aws_sdk_organizations::Client::new(self.config())
    }

    async fn root(&self) -> String {
        let roots = self
            .organizations()
            .list_roots()
            .send()
            .await
            .expect("the organization's roots");
        roots.roots()[0].id().expect("the root's id").to_owned()
    }
}
