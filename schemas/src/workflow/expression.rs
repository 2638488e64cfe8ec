//! Reads the expressions of `if` and `{{ }}`.
//!
//! The crates for CEL, Jinja and the like read `steps.run-tests` as a subtraction, and each has its
//! own equality and truth. This grammar is small, and its tree can be checked before a run.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::Value;

use super::types::{Mistake, Type};
use super::{evaluate, infer};

/// They bound the depth of the tree, and so of every walk over it.
const MOST_TOKENS: usize = 400;
const DEEPEST: usize = 32;
const SIGNS: [&str; 15] =
    ["==", "!=", "<=", ">=", "&&", "||", "<", ">", "!", "(", ")", "[", "]", ".", ","];
pub(super) const ROOTS: [&str; 4] = ["inputs", "steps", "run", "with"];

/// A parsed `if`, or what stands inside `{{ }}`.
#[derive(Clone, Debug)]
pub struct Expression {
    written: String,
    tree: Term,
}

#[derive(Clone, Debug)]
pub(super) enum Term {
    Value(Value),
    /// The object that holds `inputs`, `steps`, `run` and `with`.
    Scope,
    /// `.`, the item that `any`, `all` or `filter` is looking at.
    Item,
    Field(Box<Term>, String),
    Index(Box<[Term; 2]>),
    Not(Box<Term>),
    /// `&&`, `||` or a comparison.
    Pair(&'static str, Box<[Term; 2]>),
    Length(Box<Term>),
    /// `any`, `all` or `filter`, with the list and the test.
    Over(&'static str, Box<[Term; 2]>),
}

#[derive(Clone, Debug, PartialEq)]
enum Token<'a> {
    Sign(&'static str),
    Name(&'a str),
    Value(Value),
}

impl Expression {
    pub(crate) fn parse(written: &str) -> Result<Self, String> {
        let (expression, rest) = Self::parse_start(written)?;
        if rest.is_empty() { Ok(expression) } else { Err("`}}` closes nothing".to_owned()) }
    }

    /// Reads as far as a `}}` outside quotes, and gives the text from there.
    pub(super) fn parse_start(text: &str) -> Result<(Self, &str), String> {
        let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
        while !rest.is_empty() && !rest.starts_with("}}") {
            if tokens.len() == MOST_TOKENS {
                return Err(format!("the expression has more than {MOST_TOKENS} parts"));
            }
            let (token, after) = token(rest, tokens.last() == Some(&Token::Sign(".")))?;
            tokens.push(token);
            rest = after.trim_start();
        }
        let mut parser = Parser { tokens: &tokens, depth: 0, has_item: false };
        let tree = parser.either()?;
        if !parser.tokens.is_empty() {
            return Err(parser.expected("an operator"));
        }
        Ok((Self { written: text[..text.len() - rest.len()].trim().to_owned(), tree }, rest))
    }

    /// The names that it reads under one of `inputs`, `steps`, `run` and `with`.
    pub fn reads(&self, root: &str) -> BTreeSet<&str> {
        let names = self.tree.all().into_iter().filter_map(|tree| match tree {
            Term::Field(holder, name) if holder.root() == Some(root) => Some(name.as_str()),
            _ => None,
        });
        names.collect()
    }

    /// Its value. `scope` is an object with `inputs`, `steps`, `run` and `with`.
    pub fn value(&self, scope: &Value) -> Value {
        evaluate::value(&self.tree, scope, &Value::Null).into_owned()
    }

    /// Whether its value counts as true.
    pub fn holds(&self, scope: &Value) -> bool {
        evaluate::is_true(&evaluate::value(&self.tree, scope, &Value::Null))
    }

    /// Fails if it could never mean anything in a scope of this type.
    pub(crate) fn check(&self, scope: &Type) -> Result<(), Mistake> {
        infer::infer(&self.tree, scope, &Type::Any).map(drop)
    }

    /// Whether the inputs alone decide it.
    pub fn is_of_inputs(&self) -> bool {
        self.tree.all().into_iter().filter_map(Term::root).all(|root| root == "inputs")
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

impl Term {
    fn root(&self) -> Option<&str> {
        match self {
            Self::Field(holder, name) if matches!(**holder, Self::Scope) => Some(name),
            _ => None,
        }
    }

    /// Itself and all below it.
    fn all(&self) -> Vec<&Self> {
        let below = match self {
            Self::Value(_) | Self::Scope | Self::Item => &[],
            Self::Field(one, _) | Self::Not(one) | Self::Length(one) => {
                std::slice::from_ref(&**one)
            }
            Self::Index(two) | Self::Pair(_, two) | Self::Over(_, two) => &two[..],
        };
        [self].into_iter().chain(below.iter().flat_map(Self::all)).collect()
    }
}

pub(super) fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '-'
}

/// After a dot, even digits are a name.
fn token(text: &str, after_dot: bool) -> Result<(Token<'_>, &str), String> {
    if let Some(sign) = SIGNS.into_iter().find(|sign| text.starts_with(sign)) {
        return Ok((Token::Sign(sign), &text[sign.len()..]));
    }
    let until = |goes_on: fn(char) -> bool| {
        text.split_at(text.find(|c: char| !goes_on(c)).unwrap_or(text.len()))
    };
    match text.chars().next().unwrap_or_default() {
        quote @ ('\'' | '"') => {
            let (mut value, mut rest) = (String::new(), &text[1..]);
            loop {
                let (part, after) = rest.split_once(quote).ok_or("a quote is never closed")?;
                value += part;
                // A doubled quote stands for itself.
                let Some(more) = after.strip_prefix(quote) else {
                    return Ok((Token::Value(value.into()), after));
                };
                value.push(quote);
                rest = more;
            }
        }
        '-' | '0'..='9' if !after_dot => {
            let (number, rest) = until(|c| is_in_name(c) || c == '.');
            let value =
                serde_json::from_str(number).map_err(|_| format!("`{number}` is no number"));
            Ok((Token::Value(Value::Number(value?)), rest))
        }
        first if is_in_name(first) => {
            let (name, rest) = until(is_in_name);
            Ok((Token::Name(name), rest))
        }
        '=' => Err("`=` is no operator; `==` compares".to_owned()),
        other => Err(format!("`{other}` is no operator")),
    }
}

struct Parser<'a> {
    tokens: &'a [Token<'a>],
    depth: usize,
    has_item: bool,
}

impl<'a> Parser<'a> {
    fn take(&mut self, signs: &[&str]) -> Option<&'static str> {
        let [Token::Sign(sign), rest @ ..] = self.tokens else { return None };
        signs.contains(sign).then(|| self.tokens = rest).map(|()| *sign)
    }

    fn name(&mut self) -> Option<&'a str> {
        let [Token::Name(name), rest @ ..] = self.tokens else { return None };
        self.tokens = rest;
        Some(name)
    }

    fn need(&mut self, sign: &str) -> Result<(), String> {
        self.take(&[sign]).map(drop).ok_or_else(|| self.expected(&format!("`{sign}`")))
    }

    fn expected(&self, what: &str) -> String {
        match self.tokens.first() {
            None => format!("{what} is missing at the end"),
            Some(Token::Sign(word) | Token::Name(word)) => {
                format!("{what} is missing before `{word}`")
            }
            Some(Token::Value(value)) => format!("{what} is missing before {value}"),
        }
    }

    fn either(&mut self) -> Result<Term, String> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(format!("the expression is nested more than {DEEPEST} deep"));
        }
        let tree = self.chain("||", |parser| parser.chain("&&", Self::negation));
        self.depth -= 1;
        tree
    }

    fn chain(
        &mut self,
        sign: &'static str,
        operand: fn(&mut Self) -> Result<Term, String>,
    ) -> Result<Term, String> {
        let mut tree = operand(self)?;
        while self.take(&[sign]).is_some() {
            tree = Term::Pair(sign, [tree, operand(self)?].into());
        }
        Ok(tree)
    }

    fn negation(&mut self) -> Result<Term, String> {
        let nots = std::iter::from_fn(|| self.take(&["!"])).count();
        let mut tree = self.path()?;
        if let Some(sign) = self.take(&["==", "!=", "<", "<=", ">", ">="]) {
            tree = Term::Pair(sign, [tree, self.path()?].into());
        }
        Ok((0..nots).fold(tree, |tree, _| Term::Not(tree.into())))
    }

    fn path(&mut self) -> Result<Term, String> {
        let mut tree = self.atom()?;
        while let Some(sign) = self.take(&[".", "["]) {
            tree = if sign == "." {
                let name = self.name().ok_or_else(|| self.expected("a name"))?;
                Term::Field(tree.into(), name.to_owned())
            } else {
                let index = self.either()?;
                self.need("]")?;
                match index {
                    Term::Value(Value::String(name)) => Term::Field(tree.into(), name),
                    index => Term::Index([tree, index].into()),
                }
            };
        }
        Ok(tree)
    }

    fn atom(&mut self) -> Result<Term, String> {
        if let [Token::Value(value), rest @ ..] = self.tokens {
            self.tokens = rest;
            return Ok(Term::Value(value.clone()));
        }
        match self.take(&["(", "."]) {
            Some("(") => return self.either().and_then(|tree| self.need(")").map(|()| tree)),
            Some(_) if !self.has_item => {
                return Err("`.` has a meaning only inside `any`, `all` or `filter`".to_owned());
            }
            Some(_) => {
                let field = |name: &str| Term::Field(Term::Item.into(), name.to_owned());
                return Ok(self.name().map_or(Term::Item, field));
            }
            None => {}
        }
        match self.name().ok_or_else(|| self.expected("a value"))? {
            "true" => Ok(Term::Value(true.into())),
            "false" => Ok(Term::Value(false.into())),
            "null" => Ok(Term::Value(Value::Null)),
            "length" => {
                self.need("(")?;
                let of = self.either()?;
                self.need(")").map(|()| Term::Length(of.into()))
            }
            "any" => self.over("any"),
            "all" => self.over("all"),
            "filter" => self.over("filter"),
            root if ROOTS.contains(&root) => Ok(Term::Field(Term::Scope.into(), root.to_owned())),
            name => Err(format!(
                "`{name}` is not known: a value starts with `inputs`, `steps`, `run` or `with`, and \
                 text stands in quotes"
            )),
        }
    }

    /// Without a test, the items themselves are tested.
    fn over(&mut self, function: &'static str) -> Result<Term, String> {
        self.need("(")?;
        let list = self.either()?;
        let outside = std::mem::replace(&mut self.has_item, true);
        let test = if self.take(&[","]).is_some() { self.either()? } else { Term::Item };
        self.has_item = outside;
        self.need(")").map(|()| Term::Over(function, [list, test].into()))
    }
}
