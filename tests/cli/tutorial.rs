//! The tutorial, as a reader follows it.

use std::path::Path;

use crate::support::{EYEWALL, Folder, finish, repository};

#[test]
fn each_command_prints_what_the_tutorial_shows() {
    let page = std::fs::read_to_string(repository("docs/tutorial.md")).unwrap();
    let home = Path::new(EYEWALL).parent().unwrap().display();
    let path = format!("{home}:{}", std::env::var("PATH").unwrap());
    let (mut folder, mut commands) = (Folder::new(), 0);
    for [text, block] in Vec::from_iter(page.split("```")).as_chunks().0 {
        let (language, content) = block.split_once('\n').unwrap();
        if let Some((_, named)) = text.split_once("Save this as `") {
            folder = folder.with(named.split_once('`').unwrap().0, content);
        }
        for step in content.split("$ ").skip(1).filter(|_| language == "console") {
            let (line, shown) = step.split_once('\n').unwrap();
            let outcome = finish(folder.command("sh", &["-c", line]).env("PATH", &path), "");
            let is_right = match shown {
                "" => outcome.code == 0,
                _ => outcome.out == shown || outcome.err.contains(shown),
            };
            assert!(is_right, "{line}: {outcome:#?}");
            commands += 1;
        }
    }
    assert!(commands > 0);
}
