//! The report, in a real browser.

use std::process::Command;

use crate::{Desk, finish};

/// Measures the page in a frame, since the page itself allows no script.
const PROBE: &str = r#"<iframe src="odd/report.html" width="1100" onload="
  const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const drawn = svg => svg.getBoundingClientRect().height > 20 && svg.querySelector('polyline, rect').getBBox().width > 0;
  document.body.textContent = JSON.stringify({
    sections: all('h2').map(heading => heading.id), plots: all('figure > svg').length, drawn: all('figure > svg').every(drawn),
    foreign: all('script, img, link, [src], [href]').length, overflows: page.documentElement.scrollWidth > 1100,
    names: all('th').map(cell => cell.textContent), numbers: !/NaN|inf/.test(all('svg').map(svg => svg.outerHTML)) })
"></iframe>"#;

#[test]
#[ignore = "needs Chromium"]
fn the_report_draws_its_plots_and_shows_names_as_text() {
    let desk = Desk::new();
    let name = "<img src=x>&'";
    desk.edit("phaze.toml", |text| text.replace("\"qcd\"", &format!("{name:?}")));
    desk.json("build --model model.onnx --events build.csv --config phaze.toml --out odd");
    desk.write("probe.html", PROBE);
    let mut browser = Command::new("chromium");
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
        "--no-first-run",
    ]);
    browser
        .args(["--allow-file-access-from-files", "--dump-dom"])
        .arg(format!("--user-data-dir={}", desk.path("profile").display()));
    // Chromium's sandbox does not start as root.
    if finish(Command::new("id").arg("-u")).stdout.trim() == "0" {
        browser.arg("--no-sandbox");
    }
    let page = finish(browser.arg(desk.path("probe.html"))).stdout;
    let seen: serde_json::Value =
        serde_json::from_str(&page[page.find('{').unwrap()..=page.rfind('}').unwrap()]).unwrap();
    assert_eq!(
        seen["sections"],
        serde_json::json!([
            "rates",
            "efficiency",
            "confusion",
            "misses",
            "size",
            "losses",
            "latency",
            "alternatives",
            "model",
            "setup"
        ])
    );
    assert_eq!((&seen["plots"], &seen["foreign"]), (&6.into(), &0.into()));
    assert_eq!((&seen["drawn"], &seen["numbers"], &seen["overflows"]), (&true.into(), &true.into(), &false.into()));
    assert!(seen["names"].as_array().unwrap().contains(&"&lt;img src=x&gt;&amp;'".into()), "{seen}");
}
