//! The token, the host's name, and what agents write.

use std::io::{ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};

use veri_kernel::Digest;

use super::*;

impl Viewer {
    /// Its host with the port, and its token.
    fn parts(&self) -> (&str, &str) {
        self.address["http://".len()..].split_once("/?token=").unwrap()
    }

    /// The whole response.
    fn request(&self, method_and_target: &str, host: &str) -> String {
        let mut stream = TcpStream::connect(self.parts().0).unwrap();
        let head =
            format!("{method_and_target} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n");
        stream.write_all(head.as_bytes()).unwrap();
        let mut response = Vec::new();
        stream.read_to_end(&mut response).unwrap();
        String::from_utf8_lossy(&response).into()
    }

    fn status(&self, method_and_target: &str, host: &str) -> u16 {
        self.request(method_and_target, host).split(' ').nth(1).unwrap().parse().unwrap()
    }
}

#[test]
fn every_request_needs_the_token_and_a_loopback_name() {
    let project = Project::with_picture();
    let run = id(&project.run("echo '<script>1</script>' > answer.html", &["--gate", "off"]));
    let (viewer, second) = (project.view(&[]), project.view(&[]));
    let ((host, token), (_, other)) = (viewer.parts(), second.parts());
    assert!(token.len() >= 32 && token != other);
    let port: u16 = host.rsplit(':').next().unwrap().parse().unwrap();
    let sockets = std::fs::read_to_string("/proc/net/tcp").unwrap();
    assert!(sockets.contains(&format!("0100007F:{port:04X} 00000000:0000 0A")), "{sockets}");

    let shot = Digest::of(std::fs::read(project.path("shot.png")).unwrap());
    let page = Digest::of("<script>1</script>\n");
    let documents = ["runs".into(), format!("runs/{run}"), format!("blobs/{page}")];
    let targets = documents.map(|key| format!("/document?key={key}&"));
    for target in targets.into_iter().chain(["/?".into(), format!("/picture?key={shot}&")]) {
        let get = |token: &str| format!("GET {target}token={token}");
        for name in [host, &format!("localhost:{port}")] {
            assert_eq!(viewer.status(&get(token), name), 200, "{target} as {name}");
        }
        for wrong in ["", other, &token[1..], &format!("{token}0")] {
            assert_eq!(viewer.status(&get(wrong), host), 403, "{target} with {wrong:?}");
        }
        assert_eq!(viewer.status(&format!("GET {target}"), host), 403);
        for name in ["", "evil.test", "localhost.evil.test", &format!("127.0.0.1.evil.test:{port}")]
        {
            assert_eq!(viewer.status(&get(token), name), 403, "{target} as {name}");
        }
        assert_eq!(viewer.status(&format!("POST {target}token={token}"), host), 405);
    }

    // A page is never served as one, and nothing outside the store is served at all.
    let blob = viewer.request(&format!("GET /document?key=blobs/{page}&token={token}"), host);
    assert!(blob.contains("content-type: application/json") && blob.contains("nosniff"), "{blob}");
    let secret = project.write("secret/report.json", "{}");
    let linked = project.store().blobs().path(Digest::of("linked"));
    std::fs::create_dir_all(linked.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(project.path("shot.png"), linked).unwrap();
    let outside = [
        format!("/picture?key={page}&"),
        format!("/picture?key={}&", Digest::of("linked")),
        format!("/picture?key={}&", project.path("shot.png").display()),
        format!("/document?key=blobs/{}&", secret.display()),
        "/document?key=experiments/../../secret&".into(),
        "/document?key=runs/..&".into(),
        "/../shot.png?".into(),
    ];
    for target in outside {
        assert_eq!(viewer.status(&format!("GET {target}token={token}"), host), 404, "{target}");
    }
}

const HOSTILE: &str = "</script><!--\"'><img id=planted src=x onerror=console.log(1)>";

#[test]
fn hostile_text_stays_text_in_every_tab() {
    let project = Project::new();
    project.write("word", "wrong\n");
    let name = HOSTILE.replace('/', "");
    let work = Reply::text(format!("{HOSTILE} \u{202e}txet\rlive"))
        .and_tool("write_file", json!({"path": "word", "content": HOSTILE}))
        .and_tool("write_file", json!({"path": name, "content": HOSTILE}))
        .and_tool("shell", json!({HOSTILE: HOSTILE}));
    let server = ModelServer::scripted([work, finish()]);
    let task = ["run", "--prompt", HOSTILE, "--check", WORD_CHECK, "--epochs", "1"];
    project.with_model(&server, &[&task[..], &["--using", "openai/m"]].concat()).exits(1);

    let viewer = project.view(&[]);
    let mut tab = Tab::open(&project, &viewer.address);
    for address in [viewer.address.clone(), project.exported(&[])] {
        tab.go(&address).click(".run-row", &HOSTILE[..30]).sees("summary code", &name);
        for part in ["Verdict", "Claims", "Feedback", "Files", "Setup", "Transcript"] {
            tab.tab(part).value("for (const it of probe.matching('details')) it.open = true");
            tab.sees("main > * > :last-child", HOSTILE);
            assert_eq!(tab.value("document.querySelectorAll('#planted, main img').length"), 0);
        }
        tab.sees(".transcript .prose", "\\u{202e}txet\\u{d}live");
    }
}

#[test]
fn an_agents_page_is_shown_with_no_rights_and_reaches_nothing() {
    let project = Project::with_picture();
    let bait = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", bait.local_addr().unwrap());
    let page = format!(
        "<!doctype html><meta http-equiv=refresh content='0;url={url}'><link rel=preconnect href={url}>\
         <link rel=stylesheet href=own.css><body onload='top.name = 1' style='background:url({url})'>\
         <h1>Bakery</h1><img src=source.png><img src={url}><iframe src={url}></iframe>\
         <script>top.name = 1; fetch('{url}')</script>"
    );
    project.write("page.html", page);
    let agent = "cp $VERI_PROJECT/page.html answer.html; echo 'h1 { order: 7 }' > own.css";
    let run = id(&project.run(agent, &["--gate", "off"]));

    let viewer = project.view(&[&run]);
    let mut tab = Tab::open(&project, &viewer.address);
    for address in [viewer.address.clone(), project.exported(&[&run])] {
        tab.go(&address).sees("iframe[sandbox='']", "");
        let inside = "[origin, document.body.innerText.trim(), document.images[0].naturalWidth, \
                      getComputedStyle(document.querySelector('h1')).order]";
        crate::processes::wait_until("the page is shown with its picture and its style", || {
            let mut tree = tab.call("Page.getFrameTree", json!({}));
            let frame =
                json!({"frameId": tree["frameTree"]["childFrames"][0]["frame"]["id"].take()});
            let world = tab.call("Page.createIsolatedWorld", frame)["executionContextId"].take();
            let asked = json!({"expression": inside, "contextId": world, "returnByValue": true});
            tab.call("Runtime.evaluate", asked)["result"]["value"]
                == json!(["null", "Bakery", 320, "7"])
        });
        assert_eq!(
            tab.value("[name, document.querySelector('iframe').contentDocument]"),
            json!(["", null])
        );
    }
    // The background is left in the page, so it is the browser that refuses it.
    assert!(tab.console.extract_if(.., |it| it.contains("Content Security Policy")).count() > 0);
    bait.set_nonblocking(true).unwrap();
    assert_eq!(bait.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
