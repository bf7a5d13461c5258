//! Which code is refused because it cannot start.

use std::io::{Cursor, Write};

use operations::Launch;
use shipping::{Contents, check_start};
use zip::write::SimpleFileOptions;
use zip::{System, ZipWriter};

const X86_64: u8 = 62;
const ARM64: u8 = 183;

/// A name such as `a -> b` makes a link.
fn zip_on(system: System, files: &[(&str, u32, &[u8])]) -> Contents {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, mode, content) in files {
        let options = SimpleFileOptions::default().system(system);
        if let Some((name, target)) = name.split_once(" -> ") {
            zip.add_symlink(name, target, options).unwrap();
            continue;
        }
        zip.start_file(*name, options.unix_permissions(*mode))
            .unwrap();
        zip.write_all(content).unwrap();
    }
    Contents::of(zip.finish().unwrap()).unwrap()
}

fn zip(files: &[(&str, u32, &[u8])]) -> Contents {
    zip_on(System::Unix, files)
}

fn holding(names: &str) -> Contents {
    let files: Vec<_> = names
        .split(", ")
        .map(|name| (name, 0o755, &[][..]))
        .collect();
    zip(&files)
}

fn launch(runtime: &str, handler: &str) -> Launch {
    Launch {
        architecture: "x86_64".to_owned(),
        runtime: runtime.to_owned(),
        handler: handler.to_owned(),
        ..Launch::default()
    }
}

/// The header of a Linux program.
fn elf(machine: u8) -> Vec<u8> {
    let mut header = vec![0; 64];
    header[..7].copy_from_slice(b"\x7fELF\x02\x01\x01");
    header[18] = machine;
    header
}

fn refusal(contents: &Contents, launch: &Launch) -> String {
    check_start(contents, launch).unwrap_err().to_string()
}

#[test]
fn every_place_in_which_a_runtime_finds_its_handler_will_do() {
    for (runtime, handler, files) in [
        ("nodejs22.x", "index.handler", "index.mjs"),
        ("nodejs22.x", "./src/app.routes.get", "./src/app.cjs"),
        ("nodejs22.x", "src/app.handler", "src\\app.js"),
        ("nodejs22.x", "app.handler", "app/index.js"),
        ("nodejs22.x", "/var/task/app.handler", "app.js"),
        (
            "nodejs22.x",
            "shop.handler",
            "node_modules/shop -> .pnpm/shop, node_modules/.pnpm/shop/main.js",
        ),
        (
            "nodejs22.x",
            "/opt/nodejs/node_modules/tracer/handler.handler",
            "app.js",
        ),
        ("nodejs22.x", "run.sh", "run.sh"),
        ("python3.13", "index.handler", "index.pyc"),
        ("python3.13", "shop.orders.handler", "shop/orders.py"),
        (
            "python3.13",
            "shop/orders.handler",
            "shop/orders/__init__.py",
        ),
        (
            "python3.13",
            "fast.handler",
            "fast.cpython-313-x86_64-linux-gnu.so",
        ),
        ("ruby3.4", "source.Shop::Orders.process", "source.rb"),
        ("java21", "shop.Orders::handle", "shop/Orders.class"),
        ("java8.al2", "shop.Orders", "lib/shop.jar"),
        ("dotnet8", "Shop::Shop.Orders::Handle", "Shop.dll"),
        ("dotnet8", "Shop", "Shop"),
        (
            "provided.al2023",
            "anything",
            "bootstrap -> bin/shop, bin/shop",
        ),
        ("cobol1", "index.handler", "other"),
    ] {
        let warnings = check_start(&holding(files), &launch(runtime, handler));
        assert!(
            warnings.is_ok_and(|warnings| warnings.is_empty()),
            "{runtime} {handler}"
        );
    }
}

#[test]
fn a_missing_handler_is_refused_unless_something_else_might_supply_it() {
    for (runtime, handler, files, words) in [
        (
            "python3.13",
            "index.handler",
            "orders/index.py",
            "but it has orders/index.py",
        ),
        (
            "python3.13",
            "index.handler",
            "Index.py, index.js",
            "no index.py",
        ),
        ("nodejs22.x", "index.handler", "index.ts", "no index.js"),
        (
            "nodejs22.x",
            "index.handler",
            "index.js -> ../index.js",
            "no index.js",
        ),
        (
            "nodejs22.x",
            "a.handler",
            "a.js -> b.js, b.js -> a.js",
            "no a.js",
        ),
        ("ruby3.4", "app.handler", "lib/other.rb", "no app.rb"),
        (
            "java21",
            "shop.Orders::handle",
            "target/shop.jar",
            "no shop/Orders.class",
        ),
        (
            "dotnet8",
            "Shop::Shop.Orders::Handle",
            "publish/Shop.dll",
            "but it has publish/Shop.dll",
        ),
        ("provided.al2023", "main", "main", "no bootstrap"),
    ] {
        let contents = holding(files);
        let mut launch = launch(runtime, handler);
        let refused = refusal(&contents, &launch);
        assert!(refused.contains(words), "{refused}");
        launch.layers = vec!["a layer".to_owned()];
        assert!(check_start(&contents, &launch).unwrap()[0].contains(words));
    }
}

#[test]
fn a_bootstrap_must_be_executable_and_built_for_the_function() {
    let custom = launch("provided.al2023", "bootstrap");
    let mach_o = [&b"\xcf\xfa\xed\xfe"[..], &[0; 60]].concat();
    let mut arm_of_32_bits = elf(40);
    arm_of_32_bits[4] = 1;
    for (mode, content, words) in [
        (0o755, arm_of_32_bits, "built for another processor"),
        (0o755, elf(ARM64), "built for arm64"),
        (0o755, elf(243), "built for another processor"),
        (0o755, mach_o, "built for macOS"),
        (0o644, elf(X86_64), "not executable"),
    ] {
        let refused = refusal(&zip(&[("bootstrap", mode, &content)]), &custom);
        assert!(refused.contains(words), "{refused}");
    }
    for content in [elf(X86_64), b"#!/bin/sh\nexec node server.js\n".to_vec()] {
        check_start(&zip(&[("bootstrap", 0o755, &content)]), &custom).unwrap();
    }
}

#[test]
fn files_that_only_their_owner_may_read_are_refused_where_a_zip_has_modes() {
    let python = launch("python3.13", "index.handler");
    let files = [("index.py", 0o644, &[][..]), ("util.py", 0o640, &[])];
    assert!(refusal(&zip(&files), &python).contains("cannot read util.py."));
    check_start(&zip_on(System::Dos, &files), &python).unwrap();
}

#[test]
fn native_modules_draw_a_warning_only_if_none_is_for_the_function() {
    let node = launch("nodejs22.x", "index.handler");
    let arm = elf(ARM64);
    let intel = elf(X86_64);
    let mut files = vec![("index.js", 0o644, &[][..]), ("arm/a.node", 0o644, &arm)];
    assert!(check_start(&zip(&files), &node).unwrap()[0].contains("arm/a.node is built for arm64"));
    files.push(("intel/a.node", 0o644, &intel));
    assert!(check_start(&zip(&files), &node).unwrap().is_empty());
}
