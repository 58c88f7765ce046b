//! Long texts of the kinds that tools return. They are drawn from a seed, so no line repeats and a
//! branch predictor cannot learn them.

use fastrand::Rng;

const PLAIN: &str = "the server keeps each request until its reply has been read and then gives that memory back to \
                     whoever asks next without waiting for any other client because nothing else depends on it";
const FRENCH: &str = "le serveur répond à chaque requête dès qu'elle est arrivée et libère aussitôt la mémoire \
                      réservée même lorsque le réseau tombe ou que l'opération échoue très tôt déjà été où ça";
const JAPANESE: &str = "サーバー は 要求 を 受け取る と すぐに 応答 します メモリ の 使用量 が 増えた 場合 接続 \
                        エラー 設定 ファイル 確認 してください 、 処理 完了 しました HTTP 2027年";

fn words(random: &mut Rng, list: &str, count: usize, gap: &str) -> String {
    let list: Vec<_> = list.split(' ').collect();
    (0..count).map(|_| list[random.usize(..list.len())]).collect::<Vec<_>>().join(gap)
}

/// Pieces from `piece`, up to `kib`.
fn fill(kib: usize, mut piece: impl FnMut(&mut Rng) -> String) -> String {
    let (mut random, mut text) = (Rng::with_seed(19), String::new());
    loop {
        let next = piece(&mut random);
        if text.len() + next.len() > kib * 1024 {
            return text;
        }
        text += &next;
    }
}

/// A web server's log: six quotes and a line feed to escape in each line, and now and then an accent.
pub fn logs(kib: usize) -> String {
    fill(kib, |random| {
        let (host, minute, second, bytes) =
            (random.u8(..), random.u8(..60), random.u8(..60), random.u32(..90_000));
        let (list, depth) = (if random.u8(..8) == 0 { FRENCH } else { PLAIN }, random.usize(1..5));
        let (path, status) =
            (words(random, list, depth, "/"), [200, 200, 200, 304, 404, 502][random.usize(..6)]);
        let agent =
            ["curl/8.5.0", "Mozilla/5.0 (X11; Linux x86_64) Firefox/140.0", "Go-http-client/2.0"]
                [random.usize(..3)];
        format!(
            "192.0.2.{host} - - [02/Jan/2027:10:{minute:02}:{second:02} +0000] \"GET /{path} HTTP/1.1\" {status} {bytes} \"-\" \"{agent}\"\n"
        )
    })
}

fn lines(kib: usize, list: &str, gap: &str, end: &str) -> String {
    fill(kib, |random| {
        let count = random.usize(6..24);
        words(random, list, count, gap) + end
    })
}

pub fn accented(kib: usize) -> String {
    lines(kib, FRENCH, " ", ".\n")
}

pub fn japanese(kib: usize) -> String {
    lines(kib, JAPANESE, "", "。\n")
}

/// ASCII with nothing to escape.
pub fn plain(kib: usize) -> String {
    lines(kib, PLAIN, " ", ". ")
}
