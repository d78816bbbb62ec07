use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::{Arc, Mutex},
};

use serde_json::{Value, json};

/// A stand-in for both model APIs, on loopback.
pub struct Model {
    pub url: String,
    requests: Arc<Mutex<Vec<(String, Value)>>>,
}

impl Model {
    /// `script` gets the request's number and body, and gives a text or a status.
    pub fn start(script: impl Fn(usize, &Value) -> Result<String, u16> + Send + 'static) -> Self {
        let (listener, requests) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Vec<_>>>::default());
        let (url, seen) = (format!("http://{}", listener.local_addr().unwrap()), requests.clone());
        std::thread::spawn(move || {
            for (number, stream) in listener.incoming().enumerate() {
                let mut stream = BufReader::new(stream.unwrap());
                let head: Vec<String> =
                    (&mut stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
                let length =
                    head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap();
                let body: Value = serde_json::from_reader((&mut stream).take(length)).unwrap();
                let (status, reply) = match script(number, &body) {
                    Ok(text) if head[0].starts_with("POST /v1/messages ") => (
                        200,
                        json!({ "content": [{ "type": "text", "text": text }], "usage": { "input_tokens": 70, "output_tokens": 7 } }),
                    ),
                    Ok(text) => (
                        200,
                        json!({ "choices": [{ "message": { "content": text } }], "usage": { "prompt_tokens": 500, "completion_tokens": 5 } }),
                    ),
                    Err(status) => (status, json!({ "error": { "message": "scripted" } })),
                };
                seen.lock().unwrap().push((head.join("\n"), body));
                write!(stream.get_mut(), "HTTP/1.1 {status} X\r\nconnection: close\r\nretry-after: 0\r\n\r\n{reply}")
                    .unwrap();
            }
        });
        Self { url, requests }
    }

    pub fn saying(lines: &'static [&'static str]) -> Self {
        Self::start(|number, _| Ok(lines[number.min(lines.len() - 1)].to_owned()))
    }

    /// Each one's head and body.
    pub fn requests(&self) -> Vec<(String, Value)> {
        self.requests.lock().unwrap().clone()
    }
}
