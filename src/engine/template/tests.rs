use super::*;

fn shown(source: &str) -> Result<String, Failure> {
    run(source, context! {})
}

fn closing_text(source: &str, bos: &str, eos: &str) -> Option<String> {
    Template { source, bos, eos }.closing_text().ok()
}

#[test]
fn the_closing_text_follows_the_last_answer() {
    let each = |body: &str| closing_text(&format!("{{% for m in messages %}}{body}{{% endfor %}}"), "<s>", "</s>");
    assert_eq!(each("<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n").unwrap(), "<|im_end|>\n");
    assert_eq!(each("{{ m['content'].strip() + eos_token }}").unwrap(), "</s>");
    assert_eq!(each("{{ m.content }}{{ '<|return|>' if loop.last else '<|end|>' }}").unwrap(), "<|return|>");
    assert_eq!(each("{%- generation %}{{ m.content }}<end>{% endgeneration -%}").unwrap(), "<end>");
    assert_eq!(each("{% for part in m.content %}{{ part.text }}{% endfor %}<parts>").unwrap(), "<parts>");
    let needs_system = "{{ raise_exception('no system') if messages[0].role != 'system' }}{{ m.content }}!";
    assert_eq!(each(needs_system).unwrap(), "!");
    assert_eq!(each("{{ m.content"), None);
    assert_eq!(closing_text("rwkv-world", "", ""), None);
}

#[test]
fn expressions_give_what_python_gives() {
    for (source, expected) in [
        ("{{ 'a</think>b'.split('</think>')[-1].lstrip('\\n') }}", "b"),
        ("{{ 'a.b.c'.rsplit('.', 1)[0] }} {{ 'a=b'.partition('=')[2] }} {{ 'ab'.removeprefix('a') }}", "a.b b b"),
        ("{{ 'ab'.count('') }} {{ 'ab'.startswith(('x', 'a')) and 'yes' }}", "3 yes"),
        ("{{ {'a': ['<', 1]} | tojson(ensure_ascii=False) }}", r#"{"a": ["<", 1]}"#),
        ("{{ [1] | tojson(indent=2) }}", "[\n  1\n]"),
        ("{{ strftime_now('%d %b %Y') }}", "15 Jan 2025"),
        ("{{ 'no' if none is iterable else missing | length }}", "0"),
        (
            "{{ '-' * 3 }} {{ -2 * 3 + 1 }} {{ 2 ** 2 * 2 }} {{ [1, 2] | join(', ') | replace('1', 'x') }}",
            "--- -5 8 x, 2",
        ),
        ("{% macro twice(x) %}{{ x }}{{ x }}{% endmacro %}{{ twice('a') or 'b' }}", "aa"),
        ("{% for x in range(9) if x %}\r\n  {% if x > 2 %}{% break %}{% endif %}\r\n{{ x }}{% endfor %}", "12"),
    ] {
        assert_eq!(shown(source).as_deref(), Ok(expected), "{source}");
    }
}

#[test]
fn invalid_syntax_is_told_from_other_failures() {
    assert!(matches!(shown("a\n{% if x %}{% endfor %}"), Err(Failure::Syntax(why)) if why.starts_with("line 2: ")));
    assert_eq!(shown("{{ raise_exception('no') }}"), Err(Failure::Stopped("line 1: no".into())));
}

#[test]
fn work_is_bounded() {
    let grow = |start: &str, step: &str| {
        format!("{{% set n = namespace(s={start}) %}}{{% for _ in range(99) %}}{{% set n.s = {step} %}}{{% endfor %}}")
    };
    for source in [
        grow("'x'", "n.s ~ n.s"),
        grow("[1]", "n.s + n.s"),
        grow("[1]", "[n.s, n.s]"),
        grow("1", "[n]"),
        grow("'xx'", "n.s.replace('x', n.s)"),
        grow("'xx'", "n.s | join(n.s)"),
        "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}".into(),
        format!("{{% for a in range(9999) %}}{}{{% endfor %}}", "x".repeat(99_999)),
        "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}".into(),
        "{{ 'x' * 99999999 }}".into(),
        "{{ [] * 999999999999999 }}".into(),
        "{{ '%99999999999d' | format(1) }}".into(),
        "{{ 'a\nb' | indent(width=99999999999) }}".into(),
        "{{ [1] | slice(99999999999) }}".into(),
        format!("{{{{ a{} }}}}", "+a".repeat(99_999)),
        "x".repeat(limits::TEMPLATE_BYTES.max + 1),
    ] {
        assert!(matches!(shown(&source), Err(Failure::Stopped(_) | Failure::Unsupported(_))), "{source:.99}");
    }
    assert_eq!(shown(&format!("{{%if a%}}{}{{%endif%}}", "{%elif a%}".repeat(26_000))).as_deref(), Ok(""));
}

#[test]
fn the_longest_tags_fit_the_stack() {
    let parts = limits::TEMPLATE_TAG_PARTS.max - 8;
    // Too small a stack would abort the process.
    for step in ["~a", "|e", "()", ".a", " if a", " or a"] {
        let outcome = shown(&format!("{{{{ a{} }}}}", step.repeat(parts / 2)));
        assert!(!matches!(outcome, Err(Failure::NotRun(_))), "{step}");
    }
}

#[test]
fn the_kind_of_an_error_tells_whether_the_template_is_to_blame() {
    let with_tools = |step: &str| {
        let source = format!("{{% if tools %}}{{{{ {step} }}}}{{% endif %}}");
        Template { source: &source, bos: "", eos: "" }.tool_chats().unwrap_err()
    };
    for step in ["raise_exception('over the limit: no method named fuel')", "tools|no_such_filter", "tools.a.b.c"] {
        assert!(matches!(with_tools(step), Failure::Stopped(_)), "{step}");
    }
    for step in ["'a'|wordwrap(5)", "'a'.expandtabs()", "tools is callable", "tools|tojson(cls=1)", "'a' * 10**9"] {
        assert!(matches!(with_tools(step), Failure::Unsupported(_)), "{step}");
    }
}
