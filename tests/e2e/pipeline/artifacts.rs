//! Reading and writing artifacts, which all four actions do alike.

use serde_json::json;
use testbed::Testbed;
use testbed::codepipeline::{ARTIFACT_ACCESS_KEY, ARTIFACT_SECRETS, zip_of};

use super::{action, lambda_writes, put_json};

const MB: usize = 1 << 20;

#[tokio::test]
async fn zips_as_people_make_them_and_bare_files_read_as_clean_ones() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let clean = format!(
        "{:#}\n",
        json!({"Orders": bed.function("orders", "return 1").await.arn()})
    );
    let notepad = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let powershell: Vec<u8> = notepad.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let clean = clean.as_bytes();
    let notepad = notepad.as_bytes();
    let finder: [(_, &[u8]); 5] = [
        ("out/", b""),
        ("out/.DS_Store", b"\0\0\0\x01Bud1"),
        ("out/outputs.json", clean),
        ("__MACOSX/", b""),
        ("__MACOSX/out/._outputs.json", b"\0\x05\x16\x07"),
    ];
    let cases = [
        ("bare", clean.to_vec(), "{}"),
        ("bare-notepad", notepad.to_vec(), "{}"),
        ("bare-utf16", powershell, "{}"),
        ("notepad", zip_of(&[("outputs.json", notepad)]), "{}"),
        ("finder", zip_of(&finder), "{}"),
        (
            "named",
            zip_of(&[("a/outputs.json", b"no"), ("b/outputs.json", clean)]),
            "File: ./b/outputs.json",
        ),
        (
            "in-a-folder",
            zip_of(&[("app/", b""), ("app/x", b""), ("app/Outputs.JSON", clean)]),
            "File: outputs.json",
        ),
        (
            "backslashes",
            zip_of(&[("x", b""), ("b\\outputs.json", clean)]),
            "File: b/outputs.json",
        ),
    ];
    for (name, bytes, parameters) in cases {
        pipeline.put(name, bytes).await.unwrap();
        let ending = pipeline
            .succeed(&action(&bed, "version").parameters(parameters).input(name))
            .await;
        assert_eq!(json!(ending.variables), json!({"Orders": "1"}), "{name}");
    }
}

#[tokio::test]
async fn bad_artifacts_and_parameters_fail_the_job_at_once_and_say_why() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let good = zip_of(&[(
        "outputs.json",
        json!({"Url": "https://example.com/orders"})
            .to_string()
            .as_bytes(),
    )]);
    let mut damaged = good.clone();
    damaged[50] ^= 0xff;
    let two = zip_of(&[("a.json", b"{}"), ("b.json", b"{}")]);
    let cases: [(_, _, _, &[&str]); 13] = [
        (
            "Ambiguous",
            Some(two.clone()),
            "{}",
            &["Ambiguous", "2 files: a.json, b.json", "File"],
        ),
        (
            "Misnamed",
            Some(two),
            "File: c.json",
            &["no file c.json", "a.json, b.json"],
        ),
        ("Empty", Some(zip_of(&[])), "{}", &["holds no file"]),
        (
            "Missing",
            None,
            "{}",
            &["input artifact Missing", "does not exist"],
        ),
        (
            "Truncated",
            Some(good[..good.len() / 2].to_vec()),
            "{}",
            &["Truncated", "corrupt"],
        ),
        ("Damaged", Some(damaged), "{}", &["outputs.json is corrupt"]),
        (
            "Binary",
            Some(vec![0x1f, 0x8b, 0x08, 0xff]),
            "{}",
            &["not text"],
        ),
        (
            "Prose",
            Some(b"hello".to_vec()),
            "{}",
            &["Prose", "JSON map", "line 1"],
        ),
        ("List", Some(b"[]".to_vec()), "{}", &["List", "JSON map"]),
        (
            "Good",
            Some(good),
            r#"{"StackName": "shop""#,
            &["UserParameters", "line 1"],
        ),
        (
            "Good",
            None,
            "StakName: shop",
            &["UserParameters", "StakName", "StackName"],
        ),
        ("Good", None, "Exclude: [Typo]", &["UserParameters", "Typo"]),
        (
            "Good",
            None,
            "File: [a, b]",
            &["UserParameters", "File must be"],
        ),
    ];
    for (name, bytes, parameters, parts) in cases {
        if let Some(bytes) = bytes {
            pipeline.put(name, bytes).await.unwrap();
        }
        let ending = pipeline
            .fail(
                &action(&bed, "version").parameters(parameters).input(name),
                parts,
            )
            .await;
        assert_eq!(ending.jobs.len(), 1, "{name}");
    }
    pipeline
        .fail(&action(&bed, "version"), &["nothing says what to publish"])
        .await;
    assert_eq!(lambda_writes(&bed), 0);
}

#[tokio::test]
async fn a_large_source_zip_is_fine() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let outputs = json!({"Orders": bed.function("orders", "return 1").await.arn()}).to_string();
    let small = zip_of(&[("outputs.json", outputs.as_bytes())]);
    // Stored as it is, so the zip is as large as its content.
    let mut zip = zip::ZipWriter::new_append(std::io::Cursor::new(small)).unwrap();
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for number in 0..2000 {
        zip.start_file(format!("assets/{number}.bin"), stored)
            .unwrap();
        std::io::Write::write_all(&mut zip, &[7; 32 * 1024]).unwrap();
    }
    let source = zip.finish().unwrap().into_inner();
    assert!(source.len() > 60 * MB);
    pipeline.put("Source", source).await.unwrap();

    let ending = pipeline
        .succeed(
            &action(&bed, "version")
                .parameters("File: outputs.json")
                .input("Source"),
        )
        .await;

    assert_eq!(ending.variables["Orders"], "1");
}

#[tokio::test]
async fn the_limit_on_a_file_holds_whatever_size_the_zip_declares() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let padded = |bytes: usize| {
        zip_of(&[(
            "outputs.json",
            format!("{{}}{}", " ".repeat(bytes - 2)).as_bytes(),
        )])
    };
    let mut lying = padded(9 * MB);
    let declared = (9 * MB as u32).to_le_bytes();
    let places: Vec<_> = (0..lying.len() - 4)
        .filter(|&at| lying[at..at + 4] == declared)
        .collect();
    assert_eq!(places.len(), 2, "the local header and the directory");
    places
        .into_iter()
        .for_each(|at| lying[at..at + 4].copy_from_slice(&100_u32.to_le_bytes()));
    pipeline.put("Full", padded(8 * MB)).await.unwrap();
    pipeline.put("Over", padded(8 * MB + 1)).await.unwrap();
    pipeline.put("Lying", lying).await.unwrap();

    pipeline
        .succeed(&action(&bed, "version").input("Full"))
        .await;
    pipeline
        .fail(
            &action(&bed, "version").input("Over"),
            &["outputs.json is larger than the limit of 8 MB"],
        )
        .await;
    pipeline
        .fail(
            &action(&bed, "version").input("Lying"),
            &["outputs.json is corrupt", "larger than"],
        )
        .await;
}

/// The testbed itself fails any test in which a credential or an environment variable reaches an artifact or a log.
#[tokio::test]
async fn artifacts_use_the_jobs_credentials_and_its_key() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let key = "arn:aws:kms:us-east-1:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab";
    put_json(
        &pipeline,
        "Outputs",
        json!({"Orders": bed.function("orders", "return 1").await.arn()}),
    )
    .await;
    let publish = action(&bed, "version").input("Outputs").output("Versions");

    pipeline.succeed(&publish.clone().encryption_key(key)).await;
    pipeline.succeed(&publish).await;

    let uploads = bed.calls_to("s3:PutObject");
    let header = |name| {
        uploads
            .iter()
            .map(|call| call.header(name))
            .collect::<Vec<_>>()
    };
    assert_eq!(header("x-amz-server-side-encryption"), [Some("aws:kms"); 2]);
    assert_eq!(
        header("x-amz-server-side-encryption-aws-kms-key-id"),
        [Some(key), None]
    );
    for call in bed.calls() {
        let lent = call.access_key == ARTIFACT_ACCESS_KEY
            && call.header("x-amz-security-token") == Some(ARTIFACT_SECRETS[1]);
        assert_eq!(lent, call.service == "s3", "{call}");
    }
    assert!(bed.logs().contains("the job succeeded") && !bed.logs().contains(ARTIFACT_ACCESS_KEY));
}

#[tokio::test]
async fn an_output_that_cannot_be_written_fails_the_job_and_says_what_was_done() {
    let bed = Testbed::start().await;
    let orders = bed.function("orders", "return 1").await;
    let denied = bed.on("s3:PutObject").deny();
    let publish = action(&bed, "version")
        .parameters(json!({"Functions": orders.name()}))
        .output("Versions");
    bed.pipeline()
        .await
        .fail(
            &publish,
            &[
                "output artifact Versions",
                "s3:PutObject",
                "Published 1 function",
            ],
        )
        .await;
    denied.assert_fired();
}

#[tokio::test]
async fn an_artifact_over_500_mb_is_refused_by_its_declared_size() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    // Zeroed pages take no memory until they are written.
    let huge = |_: &_| testbed::Answer {
        status: 200,
        headers: Default::default(),
        body: vec![0; 500 * MB + 1].into(),
    };
    let served = bed.on("s3:GetObject").by("version-action").answer(huge);
    pipeline
        .fail(
            &action(&bed, "version").input("Huge"),
            &["Huge", "limit of 500 MB"],
        )
        .await;
    served.assert_fired();
}
