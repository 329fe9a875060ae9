use proptest::prelude::*;

use super::estimate;

/// Short lines that mix every class of character.
const MIXED_TEXT: &str = "([a-cqA-C0-2 \t\r\n=.(-]{1,8}|[éя日─🎉]{1,4}|\\PC){0,20}";

#[track_caller]
fn check_close(o200k: usize, text: &str) {
    let ratio = estimate(text) as f64 / o200k as f64;
    assert!((0.85..=1.25).contains(&ratio), "the estimate is {ratio:.2} of the count");
}

#[track_caller]
fn check_roughly(o200k: usize, text: &str) {
    let ratio = estimate(text) as f64 / o200k as f64;
    assert!((0.75..=2.5).contains(&ratio), "the estimate is {ratio:.2} of the count for {text:?}");
}

#[test]
fn rust() {
    let text = "/// The heaviest parcel that still fits.
fn heaviest(parcels: &[Parcel], limit: u32) -> Option<&Parcel> {
    let fitting = parcels.iter().filter(|parcel| parcel.grams <= limit);
    fitting.max_by_key(|parcel| parcel.grams)
}
";
    check_close(60, text);
}

#[test]
fn python() {
    let text = r#"def load_prices(path):
    prices = {}
    with open(path, encoding="utf-8") as lines:
        for line in lines:
            name, price = line.rstrip().split("=")
            prices[name] = float(price)
    return prices
"#;
    check_close(52, text);
}

#[test]
fn go_with_tabs() {
    let text = "func (s *Shelf) Remove(title string) error {
\tfor i, book := range s.books {
\t\tif book.Title == title {
\t\t\ts.books = append(s.books[:i], s.books[i+1:]...)
\t\t\treturn nil
\t\t}
\t}
\treturn ErrNotFound
}
";
    check_close(60, text);
}

#[test]
fn minified_javascript() {
    let text = r#"function q(e,t){for(var n=[],r=0;r<e.length;r++)t(e[r],r)&&n.push(e[r]);return n}
var Z=e=>null==e?"":String(e).trim(),k=(e,t=0)=>q(e,n=>n.size>t).map(Z);export{k as pick};"#;
    check_close(70, text);
}

#[test]
fn prose() {
    let text = "The ferry was late again, so we walked along the harbour wall and counted the boats. By the time it
arrived, the rain had stopped, and nobody wanted to leave. We agreed to take the first crossing in the morning.
";
    check_close(48, text);
}

#[test]
fn compact_json() {
    let text = concat!(
        r#"{"id":4182,"name":"garden shed","tags":["tools","outdoor"],"#,
        r#""size":{"width":2.4,"depth":1.8},"inStock":true,"supplier":null}"#
    );
    check_close(42, text);
}

#[test]
fn indented_json() {
    let text = r#"{
  "id": 4182,
  "name": "garden shed",
  "tags": [
    "tools",
    "outdoor"
  ],
  "size": {
    "width": 2.4,
    "depth": 1.8
  },
  "inStock": true,
  "supplier": null
}"#;
    check_close(72, text);
}

#[test]
fn package_lock() {
    let text = r#"    "node_modules/tidy-rows": {
      "version": "3.1.4",
      "resolved": "https://registry.npmjs.org/tidy-rows/-/tidy-rows-3.1.4.tgz",
      "integrity": "sha512-OLTmUuRNp/I3DZ4mDicTZVCko6bQf1wMMy+LEiQIP9IrkC+JEegYGPjJnV1dmDGVdQTZDpRd4uj1TueBzHX2Ng==",
      "license": "MIT"
    },
"#;
    check_close(130, text);
}

#[test]
fn cargo_lock() {
    let text = r#"[[package]]
name = "tidy-rows"
version = "0.4.12"
source = "registry+https://github.com/rust-lang/crates.io-index"
checksum = "d85099095aa300165a67036f9b540d6b8f0be21124179c3dd9f73817ce6e118d"
"#;
    check_close(77, text);
}

#[test]
fn logs() {
    let text = "2025-03-09T14:02:11.482Z INFO  [worker-3] GET /api/orders/88213 200 14ms
2025-03-09T14:02:12.007Z WARN  [pool] connection to 10.0.4.17:5432 timed out, retry 2/5
2025-03-09T14:02:13.950Z ERROR [worker-1] job 7741 failed: ECONNRESET
";
    check_close(108, text);
}

#[test]
fn csv() {
    let text = "id,date,city,amount,status
1041,2025-01-17,Lisbon,249.90,paid
1042,2025-01-18,Oslo,18.25,refunded
1043,2025-01-18,Toronto,1200.00,pending
";
    check_close(67, text);
}

#[test]
fn hex_hashes() {
    let text = "264aad6cb6dd210faf94acd3cf92c190237cb11f
5d108cf25930263938b370a1b5769fa0f1483f95
a90d9df2f130d60fcf04bd93f50ae69514da8c65
";
    check_close(68, text);
}

#[test]
fn uuids() {
    let text = "9ce2b10c-ccda-4bf9-90d1-9838b0d7ec0b
3e97818e-cb96-44db-adbe-172296d5234a
42b24c6b-a4e6-4d24-ac63-6a8ac0a1271e
";
    check_close(76, text);
}

#[test]
fn base64() {
    let text = "WGYnkjiq+E5YBW2PL6jt0JS6l66LFUQu4tthGpG/45RpczqSR9WPo8VQGDADclVf0jXxGCn7OIy2
N/ASEMNwepC0BUIPsWl3nt+1uTQkBRV/VLEurmLRHoh+sHZtGHf4xu/ya1AQrzF30WHnlYenZux0
WKmQXK2HvUx34pg/J3Rcy5oxBS6UTPGyIOqix/sbfT4/c/QUr24Nk1Ug3UwhR3OGBvK/fscCCeBX
";
    check_close(156, text);
}

#[test]
fn chinese() {
    let text = "测试在读取配置文件时失败了，因为路径里有一个空格。
我已经给参数加上引号，请重新运行一次，再把结果告诉我。
";
    check_close(34, text);
}

#[test]
fn japanese() {
    let text = "設定ファイルの読み込みでテストが失敗しました。
パスに空白が含まれていたためです。修正したので、もう一度実行してください。
";
    check_close(39, text);
}

#[test]
fn korean() {
    let text = "설정 파일을 읽는 중에 테스트가 실패했습니다.
경로에 공백이 있었기 때문입니다. 수정했으니 다시 실행해 주세요.
";
    check_close(33, text);
}

#[test]
fn russian() {
    let text = "Тест упал при чтении файла настроек, потому что в пути был пробел.
Я взял аргумент в кавычки. Запустите сборку ещё раз и пришлите журнал.
";
    check_close(42, text);
}

#[test]
fn other_scripts_and_emoji() {
    check_roughly(21, "Η δοκιμή απέτυχε επειδή το αρχείο ρυθμίσεων δεν βρέθηκε.");
    check_roughly(12, "فشل الاختبار لأن ملف الإعدادات غير موجود.");
    check_roughly(15, "परीक्षण विफल रहा क्योंकि सेटिंग फ़ाइल नहीं मिली।");
    check_roughly(17, "การทดสอบล้มเหลวเพราะไม่พบไฟล์การตั้งค่า");
    check_roughly(17, "🎉 🚀 ✅ 🐛🔥 👍🏽 🧪📦");
}

#[test]
fn long_runs_of_one_character() {
    check_roughly(125, &"x".repeat(1000));
    check_roughly(500, &"z".repeat(1000));
    check_roughly(334, &"7".repeat(1000));
    check_roughly(16, &"=".repeat(1000));
    check_roughly(500, &"[".repeat(1000));
    check_roughly(63, &"─".repeat(1000));
    check_roughly(1000, &"中".repeat(1000));
    check_roughly(9, &" ".repeat(1000));
    check_roughly(63, &"\t".repeat(1000));
    check_roughly(63, &"\n".repeat(1000));
}

#[test]
fn the_empty_text_is_free() {
    assert_eq!(estimate(""), 0);
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn a_longer_prefix_never_has_a_smaller_estimate(text in MIXED_TEXT) {
        let mut shorter = 1;
        for (at, c) in text.char_indices() {
            let longer = estimate(&text[..at + c.len_utf8()]);
            prop_assert!(longer >= shorter);
            shorter = longer;
        }
    }

    #[test]
    fn texts_joined_at_a_line_end_add_up(first in MIXED_TEXT, second in MIXED_TEXT) {
        let first = first + "\n";
        let sum = estimate(&first) + estimate(&second);
        let joined = estimate(&format!("{first}{second}"));
        // One token for rounding, and one for a blank line that joins the line end before it.
        prop_assert!(sum.abs_diff(joined) <= 2);
    }
}
