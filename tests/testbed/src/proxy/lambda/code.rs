//! Code: uploading it, downloading a version's, and the hash of an image.

use http::{HeaderMap, Method};
use lambda_rules::versions::check_revision;
use lambda_rules::{conflict, invalid};
use serde_json::{Value, json};

use super::Outcome;
use crate::SECRET;
use crate::proxy::{Answer, Call, Proxy, authorization};

/// What the path of a download link starts with.
pub(in crate::proxy) const PATH: &str = "/_code/";

impl Proxy {
    /// The emulator ignores `DryRun`, and does not know the revisions that the proxy shows.
    pub(super) async fn update_code(&self, call: &Call) -> Outcome {
        let latest = self.addressed(call).await?;
        if ["ZipFile", "S3Key", "ImageUri"]
            .iter()
            .all(|source| call.body[source].is_null())
        {
            return invalid("Please provide a source for function code.");
        }
        if call.body["ImageUri"].is_string() != (latest["PackageType"] == "Image") {
            return invalid("The code does not match the function's package type");
        }
        if latest["LastUpdateStatus"] == "InProgress" || latest["State"] == "Pending" {
            return conflict(
                "The operation cannot be performed at this time. An update is in progress",
            );
        }
        check_revision(&call.body, &latest)?;
        if call.body["DryRun"] == true {
            return Ok(Answer::json(200, &latest));
        }
        self.keep_code(&call.account, &call.region, &call.function)
            .await;
        let mut request = call.body.clone();
        request
            .as_object_mut()
            .and_then(|fields| fields.remove("RevisionId"));
        Ok(self
            .forward_with(call, request.to_string().into())
            .await
            .edited(|updated| self.pretend(call, updated)))
    }

    /// The emulator's link serves `$LATEST` whatever the version. This one names the hash, and counts as a secret.
    pub(super) fn link_code(&self, call: &Call, found: &mut Value) {
        let hash = found["Configuration"]["CodeSha256"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        if found["Code"]["Location"].is_string() {
            let Call {
                account,
                region,
                function,
                ..
            } = call;
            let link = format!(
                "{}{PATH}{account}/{region}/{function}/{hash}?X-Amz-Signature={SECRET}",
                self.url
            );
            found["Code"]["Location"] = link.into();
        } else if let Some((repository, _)) = found["Code"]["ImageUri"]
            .as_str()
            .and_then(|it| it.split_once(['@', ':']))
        {
            found["Code"]["ResolvedImageUri"] = json!(format!("{repository}@sha256:{hash}"));
        }
    }

    /// `link` is what follows [`PATH`].
    pub(in crate::proxy) async fn download_code(&self, link: &str) -> Answer {
        let [account, region, function, hash] = link.splitn(4, '/').collect::<Vec<_>>()[..] else {
            return Answer::new(404, "");
        };
        self.keep_code(account, region, function).await;
        self.world()
            .zips
            .get(hash)
            .map_or(Answer::new(404, ""), |zip| Answer::new(200, zip.clone()))
    }

    /// Remembers the zip of `$LATEST`, which a version may share, before it is replaced.
    pub(crate) async fn keep_code(&self, account: &str, region: &str, function: &str) {
        let authorization = authorization(account, region, "lambda")
            .parse()
            .expect("a header's value");
        let headers = HeaderMap::from_iter([(http::header::AUTHORIZATION, authorization)]);
        let url = format!("{}/2015-03-31/functions/{function}", self.emulator.url());
        let found = self
            .send(Method::GET, &url, &headers, "".into())
            .await
            .document();
        if let (Some(hash), Some(link)) = (
            found["Configuration"]["CodeSha256"].as_str(),
            found["Code"]["Location"].as_str(),
        ) {
            let zip = self
                .send(Method::GET, link, &HeaderMap::new(), "".into())
                .await
                .body;
            self.world().zips.insert(hash.to_owned(), zip);
        }
    }
}

/// On AWS an image's `CodeSha256` is its digest, in hex. With no registry here, a tag's bytes stand for its digest.
pub(super) fn show_image_hash(configuration: &mut Value) {
    let Some((_, name)) = configuration["ImageUri"]
        .as_str()
        .and_then(|uri| uri.rsplit_once(':'))
    else {
        return;
    };
    let of_tag = || {
        name.bytes()
            .cycle()
            .take(32)
            .map(|byte| format!("{byte:02x}"))
            .collect()
    };
    let digest: String = if name.len() == 64 {
        name.to_owned()
    } else {
        of_tag()
    };
    configuration["CodeSha256"] = digest.into();
}
