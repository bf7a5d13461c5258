//! Single operations against what Lambda and STS really answer.

use std::time::Duration;

use model::InvocationType;
use operations::{Aws, Call, Returned};
use simulator::aws::{Cloud, Fault, Function, Process, START_ERRORS, Switches, place};
use simulator::{HUB, REGION, SPOKE_ROLE};

const SPOKE: &str = "222222222222";
const CALL: Call = Call {
    qualifier: Some("1"),
    tenant_id: None,
    payload: "{}",
    invocation_type: InvocationType::RequestResponse,
    no_echo: false,
    time_limit: Duration::from_secs(600),
};

struct Scene {
    cloud: Cloud,
    aws: Aws,
    orders: operations::Function,
}

impl Scene {
    /// With the function `orders`, which has version 1.
    async fn new(switch: impl FnOnce(&mut Switches)) -> Self {
        let cloud = Cloud::new(place(HUB, REGION));
        let mut orders = Function::with_versions(1);
        switch(&mut orders.switches);
        cloud
            .world()
            .home_site()
            .functions
            .insert("orders".to_owned(), orders);
        let stack = format!("arn:aws:cloudformation:{REGION}:{HUB}:stack/backend/1");
        let backend = operations::Backend::new(&stack, SPOKE_ROLE, "").unwrap();
        let aws = Aws::new(Process::new(&cloud).sdk_config().await, backend);
        let orders = aws
            .function(
                &manifest::parse_function("orders").unwrap().0,
                &place(HUB, REGION),
            )
            .await
            .unwrap();
        Self { cloud, aws, orders }
    }

    async fn invoke(&self, call: Call<'_>) -> Result<Returned, String> {
        self.orders
            .invoke(call)
            .await
            .map_err(|error| error.to_string())
    }

    async fn failure(&self, call: Call<'_>) -> String {
        self.invoke(call).await.err().expect("a failure")
    }

    /// How often Invoke was sent, and how often the function ran.
    fn counts(&self) -> (usize, usize) {
        let world = self.cloud.world();
        (world.count("lambda:Invoke"), world.invocations.len())
    }

    fn fail_invocations_for(&self, seconds: u64, fault: Fault) {
        self.cloud
            .intercept(move |call, _| (call.at < Duration::from_secs(seconds)).then_some(fault));
    }

    /// Whether the function as deployed looks the same as its last version, after `change`.
    async fn looks_unchanged(&self, change: impl FnOnce(&mut Function)) -> bool {
        let published = self
            .orders
            .publish(Default::default())
            .await
            .unwrap()
            .version;
        let published = self.orders.describe(Some(published.id())).await.unwrap();
        change(self.cloud.world().function("orders"));
        self.orders
            .describe(None)
            .await
            .unwrap()
            .differences(&published)
            .is_empty()
    }
}

fn change_a_variable(function: &mut Function) {
    function
        .latest
        .variables
        .entry("COLOUR".to_owned())
        .or_default()
        .push('x');
}

#[tokio::test(start_paused = true)]
async fn a_function_on_managed_instances_is_invoked_once_without_its_log() {
    let scene = Scene::new(|it| it.managed_instances = true).await;
    assert_eq!(scene.invoke(CALL).await.unwrap().status_code, 200);
    assert_eq!(scene.counts(), (2, 1));
}

#[tokio::test(start_paused = true)]
async fn no_echo_does_not_ask_for_the_log() {
    let scene = Scene::new(|_| {}).await;
    scene.invoke(CALL).await.unwrap();
    scene
        .invoke(Call {
            no_echo: true,
            ..CALL
        })
        .await
        .unwrap();
    let world = scene.cloud.world();
    assert_eq!(
        Vec::from_iter(world.calls.iter().map(|call| call.text("LogType"))),
        [Some("Tail"), None]
    );
}

#[tokio::test(start_paused = true)]
async fn a_function_that_never_started_is_not_said_to_have_maybe_run() {
    let passing = [
        "EC2ThrottledException",
        "ENINotReadyException",
        "ResourceNotReadyException",
        "SnapStartNotReadyException",
    ];
    for (code, _) in START_ERRORS {
        let scene = Scene::new(|it| it.start_errors.push_back(code)).await;
        if passing.contains(&code) {
            scene.invoke(CALL).await.unwrap();
            assert_eq!(scene.counts(), (2, 1), "{code}");
        } else {
            let failure = scene.failure(CALL).await;
            assert!(
                failure.contains(&format!(
                    "cannot invoke it: lambda:InvokeFunction failed with {code}"
                )),
                "{failure}"
            );
            assert!(!failure.contains("FunctionPrefix"), "{failure}");
            assert_eq!(scene.counts(), (1, 0), "{code}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_unexplained_error_leaves_the_outcome_unknown_and_is_not_retried() {
    for fault in [Fault::ServerError, Fault::ReplyLost, Fault::Hangs] {
        let scene = Scene::new(|_| {}).await;
        scene.fail_invocations_for(1, fault);
        assert!(
            scene.failure(CALL).await.contains("outcome unknown"),
            "{fault:?}"
        );
        assert_eq!(scene.counts().0, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn running_out_of_time_while_throttled_names_the_quota_and_not_an_unknown_outcome() {
    let scene = Scene::new(|_| {}).await;
    scene.fail_invocations_for(3600, Fault::Throttled);
    let failure = scene
        .failure(Call {
            time_limit: Duration::from_secs(30),
            ..CALL
        })
        .await;
    assert!(
        failure.contains("quota of concurrent executions") && !failure.contains("unknown"),
        "{failure}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_permission_that_is_still_spreading_is_waited_for() {
    let scene = Scene::new(|_| {}).await;
    scene.fail_invocations_for(15, Fault::Rejected);
    scene.invoke(CALL).await.unwrap();
    assert!(matches!(scene.counts(), (2.., 1)));
}

#[tokio::test(start_paused = true)]
async fn a_lasting_denial_fails_within_half_a_minute() {
    let scene = Scene::new(|_| {}).await;
    scene.fail_invocations_for(30, Fault::Rejected);
    assert!(
        scene
            .failure(CALL)
            .await
            .contains("lambda:InvokeFunction was denied")
    );
}

#[tokio::test(start_paused = true)]
async fn hidden_variables_never_count_as_unchanged() {
    let scene = Scene::new(|_| {}).await;
    assert!(scene.looks_unchanged(|_| {}).await && !scene.looks_unchanged(change_a_variable).await);
    let scene = Scene::new(|it| it.environment_hidden = true).await;
    assert!(!scene.looks_unchanged(change_a_variable).await);
}

#[tokio::test(start_paused = true)]
async fn hidden_variables_are_compared_by_lambdas_hash_if_it_gives_one() {
    let scene = Scene::new(|it| (it.environment_hidden, it.config_sha256) = (true, true)).await;
    assert!(scene.looks_unchanged(|_| {}).await && !scene.looks_unchanged(change_a_variable).await);
}

#[tokio::test(start_paused = true)]
async fn a_new_capacity_provider_is_a_change() {
    assert!(
        !Scene::new(|_| {})
            .await
            .looks_unchanged(|function| function.switches.managed_instances = true)
            .await
    );
}

#[tokio::test(start_paused = true)]
async fn a_deactivated_version_is_to_be_scaled_and_not_invoked() {
    let scene = Scene::new(|it| it.managed_instances = true).await;
    scene.cloud.world().function("orders").scale(1, 0, 0);
    let version = scene.orders.describe(Some("1")).await.unwrap();
    let advice = scene.orders.check_awake(&version).unwrap_err().to_string();
    assert!(
        advice.contains("PutFunctionScalingConfig") && !advice.contains("Invoke it"),
        "{advice}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_spoke_that_has_not_enabled_the_hubs_region_is_reached_through_its_own() {
    let scene = Scene::new(|_| {}).await;
    scene
        .cloud
        .world()
        .roles
        .trusting
        .insert(format!("arn:aws:iam::{SPOKE}:role/{SPOKE_ROLE}"));
    scene
        .cloud
        .world()
        .roles
        .disabled_regions
        .insert(place(SPOKE, REGION));

    let refusal = scene
        .aws
        .reach(&place(SPOKE, REGION))
        .await
        .unwrap_err()
        .to_string();
    assert!(
        refusal.contains("RegionDisabledException") && !refusal.contains("trusts"),
        "{refusal}"
    );
    scene.aws.reach(&place(SPOKE, "us-east-1")).await.unwrap();
    assert_eq!(
        scene.cloud.world().calls.last().unwrap().place.region,
        "us-east-1"
    );
}
