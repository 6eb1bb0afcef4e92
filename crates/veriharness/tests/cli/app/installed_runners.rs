//! Real frameworks, which scripts/test-runners installs.

use super::*;
use crate::manual::repository;

/// Gives the project the installed packages. Bundlers refuse a link to them, and write among them.
fn install_packages(project: &Project) {
    let installed = repository().join("target/runners/node_modules");
    let copy = r#"cp -al "$0" node_modules || { rm -rf node_modules; cp -a "$0" node_modules; }"#;
    Ran::of(project.program("sh").args(["-c", copy]).arg(installed)).exits(0);
}

impl Project {
    /// The example with Vite, React, Tailwind and Vitest.
    pub(crate) fn with_example_app() -> Self {
        let project = Self::new();
        project.veri(&["examples", "--out", "../examples"]).exits(0);
        project.shell("cp -a ../examples/app/. .");
        install_packages(&project);
        project
    }
}

#[test]
fn a_vite_development_server_is_used_and_its_compile_error_is_a_finding() {
    let project = Project::with_example_app();
    project.write(
        "veri.toml",
        format!("[[verifier]]\nkind = 'page'\nserve = 'npm run dev -- --port $PORT'\n{MENU}"),
    );
    project.shell("VERI_EPOCH=2 ./scripted-agent.sh");
    project.check_app().exits(0);
    project.declare_app("serve = 'npm run dev -- --port $PORT'");
    project.write("src/Header.jsx", "export const Header = () => <header></div>;");
    project
        .check_app()
        .exits(1)
        .says("/src/Header.jsx was answered with 500")
        .says("Header.jsx:1:");
}

#[test]
fn a_next_app_is_used_as_init_proposes() {
    let project = Project::new();
    project.write(
        "package.json",
        r#"{"scripts": {"dev": "next dev"}, "dependencies": {"next": "16"}}"#,
    );
    project.write(
        "app/layout.js",
        "export default ({ children }) => <html><body>{children}</body></html>;",
    );
    project.write("app/pricing/page.js", "export default () => <h1>Five a month</h1>;");
    project.write(
        "app/page.js",
        r#""use client";
        import Link from "next/link";
        import { useState } from "react";
        export default function Home() {
          const [isOpen, setOpen] = useState(false);
          return <><button onClick={() => setOpen(true)}>Menu</button>{isOpen && <Link href="/pricing">Pricing</Link>}</>;
        }"#,
    );
    install_packages(&project);
    project.veri(&["init"]).exits(0).says("Next.js");
    let steps =
        "steps = [{ click = 'Menu' }, { click = 'Pricing' }, { expect_text = 'Five a month' }]";
    project.write("veri.toml", project.read("veri.toml") + steps);
    project.check_app().exits(0);
}

#[test]
fn a_flask_app_is_used_as_init_proposes_and_its_traceback_is_a_finding() {
    let project = Project::new();
    let app = "from flask import Flask, render_template, request, session\napp = Flask(__name__)\napp.secret_key = 'test'\n\
        @app.route('/', methods=['GET', 'POST'])\ndef home():\n    session.update(request.form)\n    \
        return render_template('home.html', name=session.get('name'))\n";
    project.write("app.py", app);
    project.write(
        "templates/home.html",
        "<form method=post><label>Name <input name=name></label></form>Hello, {{ name }}",
    );
    project.veri(&["init"]).exits(0).says("Flask");
    let steps = "steps = [{ fill = { selector = 'Name', text = 'Ada' } }, { press = 'Enter' }, { goto = '/' }, { expect_text = 'Hello, Ada' }]";
    project.write("veri.toml", project.read("veri.toml") + steps);
    project.check_app().exits(0);
    project.write("app.py", app.replace("session.update(request.form)", "request.form and 1 / 0"));
    project.write("veri.toml", project.read("veri.toml") + "\nwait = 0");
    project.check_app().exits(1).says("was answered with 500").says("ZeroDivisionError");
}
