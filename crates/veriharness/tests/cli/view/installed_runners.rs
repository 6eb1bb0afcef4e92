//! The example of a running app, from its run to the viewer. It needs what scripts/test-runners installs.

use super::*;

#[test]
fn the_dead_button_of_the_example_is_shown_before_and_after_and_its_repair_is_applied() {
    let project = Project::with_example_app();
    let run =
        ["run", "--prompt", "Add the menu", "--agent-command", "./scripted-agent.sh", "--json"];
    let ran = project.veri(&run).exits(0);
    assert_eq!(ran.json()["applied"], true);
    assert!(project.read("src/Header.jsx").contains("onClick"));
    let attempts = project.record(&ran.json()).summary().unwrap().attempts;
    let [finding] = &attempts[0].decision.findings[..] else {
        panic!("{:?}", attempts[0].decision)
    };
    assert!(finding.message.contains("after step 2 (click \"Menu\")"), "{finding:?}");
    assert_eq!(attempts.len(), 2);

    let viewer = project.view(&[&id(&ran)]);
    let mut tab = Tab::open(&project, &viewer.address);
    let pictures = "probe.matching('.flow img').map((it) => [it.alt, it.naturalWidth])";
    let loaded =
        format!("{pictures}.length === 2 && {pictures}.every((it) => it[1]) && {pictures}");
    tab.go(&viewer.address).sees(".card", "5 of 5 steps passed").sees(".card", "design/menu.png");
    tab.click(".round", "Epoch 1").sees(".flow details[open]", "Step 3 (expect \"Pricing\")");
    assert_eq!(tab.until(&loaded), json!([["start", 960], ["step 3", 960]]));
    tab.sees(".flow .untaken", "not reached").fits_a_phone();
}
