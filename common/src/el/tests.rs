//! Templates in, text out.

use expect_test::{Expect, expect};

use super::*;
use crate::time::{ProcessingZone, Timestamp};

/// A job whose node `load` has failed, and that knows the size of `/known` and of no other path.
pub(crate) struct Sample(pub Configuration);

impl Scope for Sample {
    fn job_id(&self) -> &str {
        "7-W"
    }

    fn job_name(&self) -> &str {
        "daily"
    }

    fn run(&self) -> u32 {
        0
    }

    fn properties(&self) -> &Configuration {
        &self.0
    }

    fn now(&self) -> Timestamp {
        Timestamp::from_millis(1_706_702_400_000)
    }

    fn callback_url(&self, status: &str) -> String {
        format!("callback?status={status}")
    }

    fn last_error_node(&self) -> Option<&str> {
        Some("load")
    }

    fn node_fact(&self, node: &str, fact: NodeFact) -> Option<&str> {
        match (node, fact) {
            ("load", NodeFact::ErrorCode) => Some("JA018"),
            ("load", NodeFact::ErrorMessage) => Some("ERROR 1000: <file a.pig> & <b/>"),
            ("load", NodeFact::Stats) => Some(r#"{"group": {"MAP_INPUT_RECORDS": 12}}"#),
            _ => None,
        }
    }

    fn action_data(&self, node: &str) -> Configuration {
        [("rows", "12"), ("path", "/a \"b\"")].into_iter().filter(|_| node == "load").collect()
    }

    fn hadoop_setting(&self, _: &str, _: &str) -> Option<String> {
        None
    }

    fn file_fact(&self, question: &FileQuestion) -> FileAnswer {
        if question.path == "/known" { FileAnswer::Size(2048) } else { FileAnswer::Pending }
    }
}

fn answer(text: &str) -> String {
    let properties =
        [("n", "10"), ("s", "abc"), ("amp", "a&b"), ("tag", "<b/>"), ("a.b", "dotted"), ("user.name", "ann")];
    let scope = Sample(properties.into_iter().collect());
    evaluate(text, &Workflow { scope: &scope, zone: ProcessingZone::default(), is_xml: true })
        .unwrap_or_else(|error| format!("! {error}"))
}

/// Each line of the expectation is `TEMPLATE => ANSWER`.
fn check(table: Expect) {
    let templates = table.data().lines().map(str::trim).filter(|line| !line.is_empty());
    let templates = templates.map(|line| line.split(" => ").next().unwrap());
    table.assert_eq(&templates.map(|text| format!("{text} => {}\n", answer(text))).collect::<String>());
}

#[test]
fn templates() {
    check(expect![[r#"
        $s $${s} # } \$s => $s $abc # } \$s
        \${s} \\${s} \#{s} => ${s} \${s} #{s}
        #{s}${'}'} => ! cannot parse ${'}: ${...} and #{...} cannot both be used in one node
        <${null}${'${s}'}> => <${s}>
        ${amp} ${tag} ${wf:conf('a.b')} => a&amp;b <b/> dotted
        ${s => ! cannot parse ${s: the closing brace is missing
        ${n &gt; 1} => ! cannot parse ${n &gt; 1}: in XML, <, > and && must be written lt, gt and and
        ${missing} => ! variable [missing] cannot be resolved
        ${default} => ! cannot parse ${default}: "default" is a Java keyword, so it cannot be a name
        ${s.size} => ! only maps and lists have members, so there is no "size" (wf:conf reads a property with a dot in its name)
        ${true ? s : trim(s)} => ! cannot parse ${true ? s : trim(s)}: ":" is missing; x : f() reads as a call of x:f, so write c ? (x) : f()
    "#]]);
}

#[test]
fn numbers() {
    check(expect![[r#"
        ${n + '1'} ${n * '1.5'} ${4 / 2} ${-7 % 3} ${null + null} ${'' + 1} ${' 3d' / 2} => 11 15.0 2.0 -1 0 1 1.5
        ${9223372036854775807 + 1} ${-n} ${1 + 2 += 3 * 4} => -9223372036854775808 -10 312
        ${1e7} ${9999999.0} ${0.001} ${0.0001} ${-0.0} ${1 / 0} ${0 / 0} ${PB * KB / 1} => 1.0E7 9999999.0 0.001 1.0E-4 -0.0 Infinity NaN 1.15292150460684698E18
        ${true ? 1 : 99999999999999999999} => 1
        ${1 % 0} => ! remainder of a division by zero
        ${s + 1} => ! "abc" is not an integer
        ${'inf' / 1} => ! "inf" is not a number
    "#]]);
}

#[test]
fn comparisons_and_logic() {
    check(expect![[r#"
        ${n lt '9'} ${n lt 9} ${'01' eq 1} ${'TRUE' eq true} ${null eq ''} ${null le null} ${false lt true} => true false true true false true true
        ${0 / 0 eq 0 / 0} ${0.0 eq -0.0} ${null lt missing} => true false false
        ${false and missing} ${s or 'TRUE'} ${not s eq 'abc'} ${empty ''} ${empty []} => false true false true true
        ${'1.5' gt 1} => ! "1.5" is not an integer
        ${not 0} => ! 0 is not a boolean
    "#]]);
}

#[test]
fn collections_and_lambdas() {
    check(expect![[r#"
        ${[1, 'b', null]} ${{'b': 1, 'a': 2}} ${{3, 1, 3}} ${[5, 6]['1']} ${1; 2} => [1, b, null] {a=2, b=1} [1, 3] 6 2
        ${((a, b) -> a + b)(1, 2)} ${(a -> b -> a += b)(1)(2)} ${(f -> f(2))(x -> x * x)} => 3 12 4
        <${s.length()}> => <>
        ${wf:conf('unset')['k']} => ! null has no members, and no value has methods
        ${s}${wf:conf('unset')['k']} => abc
    "#]]);
}

#[test]
fn functions() {
    check(expect![[r#"
        ${wf:id()} ${wf:name()} ${wf:user()} ${wf:run()} ${wf:group() eq null} ${timestamp()} => 7-W daily ann 0 true 2024-01-31T12:00Z
        ${wf:errorCode(wf:lastErrorNode())} ${wf:actionData('load').rows + 1} ${hadoop:counters('load').group[MAP_IN]} => JA018 13 12
        ${toJsonStr(wf:actionData('load'))} => {&quot;rows&quot;:&quot;12&quot;,&quot;path&quot;:&quot;\/a \&quot;b\&quot;&quot;}
        ${firstNotNull(wf:conf('unset'), 'd')} ${urlEncode('a b~é')} ${appendAll(',a,b,,', '!', ',')} ${appendAll('ab', '!', '')} => d a+b%7E%C3%A9 !,a!,b! !a!b!
        ${fs:fileSize('/known') gt KB or fs:exists('/other')} => true
        ${fs:fileSize('/known') lt KB or fs:exists('/other')} => ! waiting for the file system to answer about /other
        ${true ? 1 : wf:usr()} => ! there is no function wf:usr here (did you mean wf:user?)
        ${true ? 1 : concat('a')} => ! function concat takes 2 argument(s), but is given 1
        ${true ? 1 : nothing()} => 1
    "#]]);
}

#[test]
fn regular_expressions_are_javas() {
    check(expect![[r#"
        ${replaceAll('é1٣', '\\w', '_')} ${replaceAll('AÉ', '(?i)[aé]', '_')} ${replaceAll('É', '(?iu)é', '_')} => é_٣ _É _
        ${replaceAll('baac', 'a*', '-')} ${replaceAll(s, '(b)', '$10\\$')} ${replaceAll(s, '(?<x>b)', '${x}${x}')} => -b--c- ab0$c abbc
        ${replaceAll('a.*<', '\\Q.*\\E|\\<', '_')} ${replaceAll('1:d', '[[:digit:]]', '_')} ${replaceAll(s, '[a-c&&[^b]]', '_')} => a__ 1__ _b_
        ${replaceAll('1234', '(?<=\\d)(?=(\\d{3})+$)', ',')} ${replaceAll('aab', '(.)\\1', '$1')} ${replaceAll('aa', 'a*+a', '')} => 1,234 ab aa
        ${replaceAll('ab,aab,b', '(?<=a{1,2})b', '_')} ${replaceAll(s, '(?:^)*b', '_')} => a_,aa_,b a_c
        ${replaceAll(s, 'z', '$')} => abc
        ${replaceAll(s, 'b', '$1')} => ! bad replacement "$1": a $ names no group of the pattern
        ${replaceAll(s, '{', '')} => ! bad regular expression "{": "{" starts no valid repetition
    "#]]);
    assert_eq!(answer("${replaceAll('a\r\nb\n', '$', '!')}"), "a\r\nb!\n!");
    assert_eq!(answer("${replaceAll('a\r\nb\n', '(?m)^', '>')}"), ">a\r\n>b\n");
}

#[test]
fn doubles_have_java_8s_digits_even_where_fewer_would_do() {
    check(expect![[r#"
        ${40e22} ${2 / 4294967296} ${97412 / 1048576} ${1e23} ${0.3} ${100.0} ${1e300} => 3.9999999999999997E23 4.6566128730773926E-10 0.09289932250976562 9.999999999999999E22 0.3 100.0 1.0E300
    "#]]);
}

#[test]
fn the_grammar_looks_no_further_ahead_than_oozies() {
    check(expect![[r#"
        ${{wf:user()}} ${true ? {} : 1} ${toConfigurationStr({})} ${toJsonStr({})} => [ann] [] &lt;configuration /&gt; {}
        ${{s: 1}} => ! cannot parse ${{s: 1}: found ":" in place of "," or "}"
        ${(x -> (x))(1)} => ! cannot parse ${(x -> (x))(1)}: a lambda's body cannot start with a name in brackets
    "#]]);
}

#[test]
fn runaway_expressions_are_refused() {
    let nested = |open: &str, close: &str| format!("${{{}1{}}}", open.repeat(10_000), close.repeat(10_000));
    for text in [
        nested("(", ")"),
        nested("-", ""),
        nested("s[", "]"),
        nested("s.f(", ")"),
        nested("x->", ""),
        nested("s?1:", ""),
    ] {
        assert!(answer(&text).ends_with("it is nested more than 100 levels deep"));
    }
    assert_eq!(answer(&format!("${{0{}}}", "+1".repeat(10_000))), "10000");
    assert_eq!(answer("${(f -> f(f))(f -> f(f))}"), "! evaluation goes more than 250 levels deep");
    let doubling = format!("${{(f -> {}s{})(x -> x += x)}}", "f(".repeat(60), ")".repeat(60));
    assert_eq!(answer(&doubling), "! evaluation handles more than 134217728 bytes");
}
