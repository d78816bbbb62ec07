use mockyard_authoring::Project;
use mockyard_spec::failure::Failure;
use serde_json::json;

use crate::output::Output;

pub fn run(output: &Output) -> Result<(), Failure> {
    let project = Project::at(output.given_dir());
    let written = mockyard_authoring::init(&project)?;
    let lines: Vec<String> =
        written.iter().map(|name| format!("Wrote {}", project.path().join(name).display())).collect();
    output.keep_gitignore(&project)?;
    output.result(&json!({ "dir": project.path().to_string_lossy(), "written": written }), &lines.join("\n"));
    if written.contains(&mockyard_spec::files::CONFIG) {
        output.note("\nNext:\n  mockyard check\n  mockyard call get_user '{\"user_id\": \"u_1\"}'");
    } else {
        output.note("The folder has a config already, which was left as it is.");
    }
    Ok(())
}
