//! A sample of the simulator's sweep: one fault of each kind, through the binaries.

use serde_json::json;
use testbed::{Alias, Call, Function, Reply, Testbed, Trap};

use super::{all_on, live, manifest, shop};

struct Scene {
    bed: Testbed,
    shop: [Function; 3],
    smoke: Function,
}

impl Scene {
    async fn new() -> Self {
        let bed = Testbed::start().await;
        let (shop, smoke) = tokio::join!(shop(&bed), bed.function("smoke", "return 'ok'"));
        Self { bed, shop, smoke }
    }

    /// Billing's move from the canary to 100%.
    fn promotion(&self) -> Trap {
        self.bed
            .on("lambda:UpdateAlias")
            .about(self.shop[1].name())
            .when(|call| call.body["FunctionVersion"] == "2")
    }

    /// Checks what holds for every fault. The testbed checks that the fault fired.
    async fn release(&self) -> Reply {
        let traffic = json!({
            "Steps": {"Weight": 10, "Wait": 1},
            "BeforeTraffic": {"Function": "Orders"},
            "AfterTraffic": {"FunctionName": self.smoke.name()},
        });
        let request = self
            .bed
            .request("release-resource", manifest(&self.shop, traffic));
        let reply = request.send().await;
        assert!(
            self.shop[0].runs().len() <= 1 && self.smoke.runs().len() <= 1,
            "a hook ran twice"
        );

        // Only a release that finds no lock succeeds, and this one moves nothing.
        let probe = self.bed.request(
            "release-resource",
            manifest(&self.shop, json!({"CreateOnly": true})),
        );
        probe.send().await.succeeded();
        assert_eq!(request.replies().len(), 1);
        reply
    }

    async fn assert_lands(&self) {
        self.release().await.succeeded();
        assert_eq!(live(&self.shop).await, all_on("2", &self.shop));
    }

    async fn assert_is_put_back(&self, words: &[&str]) {
        self.release().await.failed_with(words);
        assert_eq!(live(&self.shop).await, all_on("1", &self.shop));
    }
}

fn is_undo(call: &Call) -> bool {
    call.body["FunctionVersion"] == "1"
        && call.body["RoutingConfig"]["AdditionalVersionWeights"] == json!({})
}

#[tokio::test]
async fn a_rejected_write_puts_every_alias_back() {
    let scene = Scene::new().await;
    scene.promotion().deny();
    scene
        .assert_is_put_back(&[scene.shop[1].name(), "lambda:UpdateAlias", "Undone"])
        .await;
}

#[tokio::test]
async fn lost_replies_and_throttling_do_not_stop_a_release() {
    let scene = Scene::new().await;
    scene.bed.on("lambda:PublishVersion").lose_reply();
    scene
        .bed
        .on("dynamodb:PutItem")
        .about("Unconfirmed")
        .lose_reply();
    scene.bed.on("states:StartExecution").lose_reply();
    scene
        .bed
        .on("lambda:UpdateAlias")
        .about(scene.shop[0].name())
        .times(3)
        .throttle();
    scene.promotion().lose_reply();
    scene.assert_lands().await;
}

#[tokio::test]
async fn a_write_that_hangs_is_sent_again() {
    let scene = Scene::new().await;
    scene.promotion().hang();
    scene.assert_lands().await;
}

#[tokio::test]
async fn a_worker_that_dies_after_a_write_is_replaced() {
    let scene = Scene::new().await;
    scene.promotion().kill_after();
    scene.assert_lands().await;
}

#[tokio::test]
async fn a_worker_that_dies_during_a_hook_does_not_repeat_it() {
    let scene = Scene::new().await;
    scene
        .bed
        .on("lambda:InvokeFunction")
        .about(scene.smoke.name())
        .kill_after();
    scene
        .assert_is_put_back(&["AfterTraffic", "outcome unknown"])
        .await;
    assert_eq!(scene.smoke.runs().len(), 1);
}

#[tokio::test]
async fn an_alias_that_someone_else_moved_is_left_alone_and_the_rest_go_back() {
    let scene = Scene::new().await;
    let billing = scene.shop[1].clone();
    scene.promotion().before(move || {
        let billing = billing.clone();
        async move { billing.set_alias("live", Alias::on("$LATEST")).await }
    });

    scene.release().await.failed_with(&[
        scene.shop[1].name(),
        "changed by someone else",
        "$LATEST",
    ]);
    assert_eq!(
        live(&scene.shop).await,
        ["1", "$LATEST", "1"].map(Alias::on)
    );
}

#[tokio::test]
async fn an_undo_that_fails_is_stuck_and_names_just_that_alias() {
    let scene = Scene::new().await;
    scene
        .bed
        .on("lambda:InvokeFunction")
        .about(scene.smoke.name())
        .reject(502, "KMSDisabledException");
    scene
        .bed
        .on("lambda:UpdateAlias")
        .about(scene.shop[2].name())
        .when(is_undo)
        .always()
        .deny();

    let left = format!(
        "1 alias could not be put back: {} alias live is on version 2",
        scene.shop[2].name()
    );
    scene.release().await.failed_with(&["Stuck", &left]);
    assert_eq!(live(&scene.shop).await, ["1", "1", "2"].map(Alias::on));
}
