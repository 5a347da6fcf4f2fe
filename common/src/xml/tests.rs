//! What the XML reader refuses, and what the printer gives back.

use expect_test::expect;

use super::*;

#[test]
fn malformed_documents_are_refused_with_their_place() {
    let deep = "<a>".repeat(1000);
    let documents = [
        "",
        "<a>\n <b>",
        "<a/><b/>",
        "<a/>\n x",
        "<a>\r\n<b></a>",
        "<a x='1' x='2'/>",
        "<a xmlns:p='u' xmlns:q='u' p:x='1' q:x='2'/>",
        "<a x='1'y='2'/>",
        "<a x=1/>",
        "<a x='<'/>",
        "<a x='a&b'/>",
        "<a>é & b</a>",
        "<a>&nbsp;</a>",
        "<a>&#0;</a>",
        "<a>\u{1}</a>",
        "<a>]]></a>",
        "<a>1 < 2</a>",
        "<p:a/>",
        "<a><!-- a -- b --></a>",
        "\n<?xml version='1.0'?><a/>",
        "<?xml encoding='UTF-8'?><a/>",
        "<!DOCTYPE a [<!ENTITY e SYSTEM 'file:///absent'>]><a>&e;</a>",
        &deep,
    ];
    let answers: String = documents.map(|text| format!("{}\n", Element::parse(text).unwrap_err())).concat();
    expect![[r#"
        line 1, column 1: the document has no element
        line 2, column 2: <b> is never closed
        line 1, column 5: there is an element outside the root element
        line 2, column 2: there is text outside the root element
        line 2, column 4: </a> does not close <b> of line 2
        line 1, column 1: attribute "x" is given twice
        line 1, column 1: attribute "x" is given twice
        line 1, column 1: the attributes of <a> are malformed
        line 1, column 1: the attributes of <a> are malformed
        line 1, column 1: an attribute's value holds "<"
        line 1, column 1: "&" starts no character reference
        line 1, column 6: "&" starts no character reference
        line 1, column 4: XML has no character &nbsp;
        line 1, column 4: XML has no character &#0;
        line 1, column 4: character U+0001 is not allowed in XML
        line 1, column 4: "]]>" ends no CDATA section
        line 1, column 6: "" is no valid name for an element or attribute
        line 1, column 1: prefix "p" is not bound to a namespace
        line 1, column 11: a comment holds "--"
        line 2, column 1: the XML declaration is not at the very start
        line 1, column 1: the XML declaration is malformed
        line 1, column 1: a DOCTYPE is not allowed
        line 1, column 301: elements are nested more than 100 deep
    "#]]
    .assert_eq(&answers);
}

#[test]
fn references_line_ends_and_namespaces_are_resolved() {
    let root =
        Element::parse("<p:a xmlns:p='u' x='1\t&#9;&lt;'>\r\n <b xmlns='v'> &#233;<![CDATA[<]]> </b></p:a>").unwrap();
    assert_eq!((root.name.as_str(), &*root.namespace, root.attribute("x")), ("a", "u", Some("1 \t<")));
    let child = root.child("b").unwrap();
    assert_eq!((&*child.namespace, child.position), ("v", Position { line: 2, column: 2 }));
    assert_eq!(root.child_text("b").unwrap(), "é<");
}

#[test]
fn a_template_has_no_comments_and_joins_adjacent_cdata() {
    let template = |text| Element::parse(text).unwrap().to_template();
    assert_eq!(template("<a>x<!-- ${c} -->y</a>"), "<a>x y</a>");
    assert_eq!(template("<a><![CDATA[x  ]]><![CDATA[y]]></a>"), "<a><![CDATA[x  y]]></a>");
    assert_eq!(Element::parse(&template("<a><![CDATA[]]]]><![CDATA[>]]></a>")).unwrap().text(), "]]>");
}

#[test]
fn pretty_printing_trims_text_and_declares_inherited_namespaces() {
    let text = "<r xmlns='u'><a x='&quot;'> <b> 1 &lt; 2 </b><c> </c><!--n--><d>x <![CDATA[ < ]]></d></a></r>";
    let root = Element::parse(text).unwrap();
    assert_eq!(
        root.child("a").unwrap().to_pretty().replace("\r\n", "|"),
        r#"<a xmlns="u" x="&quot;">|  <b>1 &lt; 2</b>|  <c />|  <!--n-->|  <d>x <![CDATA[<]]></d>|</a>"#
    );
    assert_eq!(root.to_compact(), text.replace('\'', "\""));
}
