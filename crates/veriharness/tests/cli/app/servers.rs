//! A project's own server.

use std::net::TcpListener;

use super::*;

/// Serves the project's folder. `/order` counts, `/broken` fails, `/end` ends it, and `/look` says
/// whether it can reach a port of the machine's or see the browser.
const SERVER: &str = r#"import glob, os, socket
from http.server import HTTPServer, SimpleHTTPRequestHandler

orders = []

def look(port):
    reached = socket.socket().connect_ex(("127.0.0.1", port)) == 0
    return f"reached {reached}, sees {any('chrom' in open(it).read() for it in glob.glob('/proc/*/comm'))}"

class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        name, _, query = self.path.partition("?")
        pages = {"/order": lambda: orders.append(1) or f"Orders: {len(orders)}", "/broken": lambda: {}["basket"],
                 "/end": lambda: os._exit(3), "/look": lambda: look(int(query))}
        if name not in pages:
            return super().do_GET()
        text = pages[name]()
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(text.encode())

HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"#;

fn with_server(keys: &str) -> Project {
    let project = Project::with_app(
        "<a href=/order>Order</a>",
        &format!("serve = 'python3 server.py'\n{keys}"),
    );
    project.write("server.py", SERVER);
    project
}

#[test]
fn only_the_browser_shares_the_servers_network_and_each_step_is_taken_once() {
    let outside = TcpListener::bind("127.0.0.1:0").unwrap();
    let project = with_server(&format!(
        "steps = [{{ click = 'Order' }}, {{ expect_text = 'Orders: 1' }}, {{ goto = '/look?{}' }}, {{ expect_text = 'reached False, sees False' }}]",
        outside.local_addr().unwrap().port()
    ));
    project.check_app().exits(0);
    project.declare_app(
        "serve = 'python3 server.py'\nsteps = [{ click = 'Order' }, { expect_text = 'Orders: 1' }]",
    );
    project.veri(&["check", "--no-sandbox"]).exits(0);
}

#[test]
fn a_server_that_the_change_breaks_is_a_finding_with_its_output() {
    let project = with_server("steps = [{ click = 'Order' }]");
    project.commit();
    project.write("index.html", "<a href=/broken>Order</a>");
    project
        .check_app()
        .exits(1)
        .says("the request for /broken got no answer")
        .says("KeyError: 'basket'");
    project.write("index.html", "<a href=/end>Order</a>");
    project.check_app().exits(1).says("exited with code 3 while the app was in use");
    project.write("server.py", "import baskets");
    project
        .check_app()
        .exits(1)
        .says("before it opened its port")
        .says("No module named 'baskets'");
}

#[test]
fn the_agent_does_not_hear_of_a_server_that_never_worked() {
    let project = with_server("");
    project.declare_app("serve = 'PORT=5173 python3 server.py'\nstart_timeout = 3");
    project.change_app("true", &[]).exits(2).says("did not open port 4600 within 3 s");
    project.declare_app("serve = 'PORT=5173 python3 server.py'\nport = 5173");
    project.check_app().exits(0);

    project.write("server.py", "raise SystemExit('no database')");
    let ran = project.change_app("echo >>index.html", &[]).exits(3).says("no database");
    let attempts = project.record(&ran.json()).summary().unwrap().attempts;
    assert!(attempts.len() == 1 && attempts[0].feedback.is_none());
}
