//! What is refused in a workflow before it runs.

use teamai_schemas::read_workflow;

use crate::repo::*;
use crate::validate::Findings;

const PATH: &str = "workflows/w.yaml";
const ECHO: &str = "steps:\n  - id: a\n    command: |\n      x=é\n      echo $x\n";

fn workflow(name: &str, rest: &str) -> String {
    format!("schemaVersion: v1alpha1\nname: {name}\ndescription: A test\n{rest}\n")
}

#[test]
fn a_faulty_step_is_named_with_its_line_and_the_fix() {
    let other = workflow("other", "inputs: { n: number }\nsteps: [{ id: a, command: x }]");
    // Each is a second step, on line 7.
    for (step, fault) in [
        ("{ id: b, command: x }", "does not say what it needs"),
        ("{ id: a, needs: [], command: x }", "two steps have the id `a`"),
        ("{ id: b.c, needs: [], command: x }", "`b.c` cannot be an id"),
        ("{ id: b, needs: [c], command: x }", "needs `c`, which is no step"),
        ("{ id: b, needs: [b], command: x }", "`b` needs `b`"),
        ("{ id: b, needs: [] }", "does nothing"),
        ("{ id: b, needs: [], command: x, prompt: y }", "both `command` and `prompt`"),
        ("{ id: b, needs: [], comand: x }", "did you mean `command`?"),
        ("{ id: b, needs: [], command: x, retries: 2 }", "unknown key `retries`"),
        ("{ id: b, needs: [], command: 'rm {{ inputs.n }}' }", "would be run as shell"),
        (
            "{ id: b, needs: [], command: x, env: { BASH_ENV: '{{ inputs.n }}' } }",
            "controls the shell",
        ),
        ("{ id: b, needs: [], prompt: x, env: { A: b } }", "`env` goes only with `command`"),
        ("{ id: b, needs: [], command: x, deliver: pr }", "has nothing to deliver"),
        ("{ id: b, needs: [], command: x, workspace: old }", "this is no workspace"),
        ("{ id: b, needs: [], command: x, approve: }", "`approve` is blank"),
        ("{ id: b, needs: [], end: early }", "`early` is not in `ends`"),
        ("{ id: b, needs: [], command: x, output: strng }", "did you mean `string`?"),
        ("{ id: b, needs: [], command: x, if: steps.a.outcome }", "add `a` to `needs`"),
        (
            "{ id: b, needs: [a], command: x, if: steps.a.outcome == 'succeeded' }",
            "is never \"succeeded\"",
        ),
        ("{ id: b, needs: [a], command: x, if: inputs.n == '1' }", "nothing is converted"),
        ("{ id: b, needs: [a], prompt: '{{ steps.a.outputs.txt }}' }", "did you mean `text`?"),
        ("{ id: b, needs: [], prompt: '{{ inputs.n' }", "never closed"),
        ("{ id: b, needs: [], prompt_file: ../teamai.yaml }", "unsafe part"),
        ("{ id: b, needs: [], prompt_file: none.md }", "there is no such file"),
        ("{ id: b, needs: [], prompt_file: bad.md }", "`inputs` has no `nothing`"),
        ("{ id: b, needs: [], workflow: othr }", "did you mean `other`?"),
        ("{ id: b, needs: [], workflow: other }", "`n` (number) is missing"),
        ("{ id: b, needs: [], workflow: other, with: { n: one } }", "`n` must be number"),
        ("{ id: b, needs: [], workflow: w }", "`w` starts itself"),
    ] {
        let rest =
            format!("inputs: {{ n: number }}\nsteps:\n  - {{ id: a, command: x }}\n  - {step}");
        let repo = Repo::new()
            .file("workflows/other.yaml", &other)
            .file("prompts/bad.md", "Use {{ inputs.nothing }}.\n")
            .file(PATH, workflow("w", &rest));
        Findings::of(&repo).fails("workflows/w.yaml:7:", fault);
    }
}

#[test]
fn a_faulty_top_level_is_named() {
    let good = workflow("w", ECHO);
    assert_clean(&one(PATH, &good));
    for (text, fault) in [
        (String::new(), "must be a mapping"),
        (good.replace("v1alpha1", "v2"), "`schemaVersion` cannot be `v2`"),
        (good.replace("name: w", "name: v"), "differs from the file's name"),
        (workflow("w", "steps: []"), "there are no steps"),
        (workflow("w", "steps:\n  - id: a\n    prompt: {{ run.id }}"), "workflows/w.yaml:6"),
    ] {
        Findings::of(&Repo::new().file(PATH, text)).fails(PATH, fault);
    }
}

#[test]
fn another_ending_is_not_read_and_fails() {
    let repo = Repo::new().file("workflows/w.yml", workflow("w", ECHO));
    Findings::of(&repo).fails("workflows/w.yml", "is not read as a workflow");
}

#[test]
fn files_as_people_save_them_run_alike() {
    let text = workflow("w", ECHO);
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for bytes in [windows.into_bytes(), utf16(&text, u16::to_le_bytes)] {
        assert_eq!(body!(one(PATH, &bytes), Workflow, "workflow.w").text, text);
        let read = read_workflow(PATH, &bytes, &|_| None).unwrap();
        assert_eq!(read.flow.steps[0].summary(), "x=é\necho $x");
    }
}
