//! Oozie's error codes, each with what a user can do about it.

use std::fmt;

macro_rules! codes {
    ($($code:ident: $meaning:literal, $remedy:literal;)*) => {
        /// Scripts match on these, so each keeps the meaning that it has in Oozie. Those with a `W` are warnings.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $(#[doc = $meaning] $code,)*
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$code),*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$code => stringify!($code),)*
                }
            }

            /// General advice, for where a diagnostic has none of its own.
            pub fn remedy(self) -> &'static str {
                match self {
                    $(Self::$code => $remedy,)*
                }
            }
        }
    };
}

codes! {
    E0002: "The system is in safe mode", "wait until an administrator sets the system mode back to NORMAL";
    E0300: "Invalid content type", "send the request with the content type application/xml";
    E0301: "Invalid resource", "check the path of the request";
    E0302: "Invalid parameter", "check the request's parameters and the job's properties";
    E0303: "Invalid parameter value", "use one of the values that the parameter allows";
    E0304: "Invalid parameter type", "give the parameter a value of the expected type";
    E0305: "Missing parameter", "add the parameter to the request";
    E0306: "Invalid parameter", "remove the parameters that this resource does not take";
    E0307: "The request could not be carried out",
        "check that the application path names a folder that holds workflow.xml, or an .xml file";
    E0308: "Invalid date range",
        "write the range as two times joined by ::, such as 2024-01-01T00:00Z::2024-02-01T00:00Z";
    E0401: "Missing configuration property", "add the property to the job's configuration";
    E0402: "Invalid callback id", "use the id of a workflow action";
    E0403: "Invalid callback data", "send the data as Java properties";
    E0404: "Properties that exclude each other", "set only one of them";
    E0405: "No application path", "set oozie.wf.application.path";
    E0420: "Invalid jobs filter", "write the filter as NAME=VALUE pairs joined by semicolons";
    E0421: "Invalid job filter", "write the filter as NAME=VALUE pairs joined by semicolons";
    E0500: "Not authorized", "ask an administrator for access";
    E0501: "Authorization could not be checked", "check that the file system can be reached, and try again";
    E0502: "The user is not in the group", "submit with a group that the user belongs to";
    E0503: "The user is no administrator", "ask an administrator to do this";
    E0504: "The application folder does not exist", "check the application path";
    E0505: "The definition does not exist", "check the application path";
    E0506: "The definition is not a file", "point the application path at the definition or at its folder";
    E0507: "The application cannot be accessed", "let the job's user read the application folder";
    E0508: "The user may not change this workflow", "act as the job's owner, or as a member of its ACL";
    E0509: "The user may not change this coordinator", "act as the job's owner, or as a member of its ACL";
    E0510: "A credential could not be obtained", "check the credential's type and properties";
    E0603: "Storage error", "look at the master's log, and try again";
    E0604: "The job does not exist", "check the job's id; finished jobs are purged in time";
    E0605: "The action does not exist", "check the action's id; a node has none until it is reached";
    E0607: "Other storage error", "look at the master's log, and try again";
    E0700: "XML error", "correct the XML at the place given";
    E0701: "XML schema error", "correct the definition so that it is well-formed and follows its schema";
    E0702: "I/O error", "check that the file exists and can be read";
    E0703: "Invalid workflow element", "correct or remove the element";
    E0704: "Node after the end node", "move the node before <end>";
    E0705: "Node defined twice", "give each node a name of its own";
    E0706: "Node leads to itself", "lead it to another node (retry-max repeats an action)";
    E0707: "Loop in the workflow", "remove one of its transitions, since a workflow cannot go back";
    E0708: "Unknown transition target", "name a node that exists";
    E0709: "Node reached twice at run time", "give each branch of the fork its own nodes";
    E0710: "The definition cannot be read", "check the application path and its permissions";
    E0711: "Invalid application URI", "write the path as SCHEME://HOST/PATH or as an absolute path";
    E0712: "The libraries cannot be listed", "let the job's user read the lib folder";
    E0716: "The workflow is not running", "check the job's status";
    E0717: "The workflow is not suspended", "check the job's status";
    E0718: "The workflow has already ended", "rerun it instead";
    E0719: "The job has already started", "check the job's status";
    E0720: "Join without a fork", "lead to a join only from the branches of its fork";
    E0721: "Invalid decision target", "name a node that exists";
    E0723: "Unsupported action type", "use one of Oozie's action types";
    E0724: "Invalid node name",
        "use up to 128 letters, digits, hyphens and underscores, starting with a letter or an underscore";
    E0725: "The workflow cannot be killed", "check the job's status";
    E0726: "The action cannot be killed", "check the action's status";
    E0727: "The workflow cannot be suspended", "only a running job can be suspended";
    E0728: "The coordinator cannot be suspended", "only an unfinished job can be suspended";
    E0729: "A kill node was reached", "look at the action that failed before it";
    E0730: "Forks and joins differ in number", "give each fork exactly one join";
    E0731: "Fork with fewer than two paths", "add a path, or remove the fork";
    E0733: "Fork without a join", "lead the fork's branches to one join";
    E0736: "The definition is too long",
        "split it into sub-workflows, or raise oozie.service.WorkflowAppService.WorkflowDefinitionMaxLength";
    E0737: "End node inside a fork", "lead the branch to the fork's join, or to a kill node";
    E0738: "Required parameters are missing", "set them in the job's properties, or give them a <value>";
    E0739: "Parameter without a name", "name the parameter";
    E0742: "Join outside any fork", "lead to a join only from the branches of its fork";
    E0743: "Node that could run twice", "let the branches meet at a join";
    E0744: "Fork with the same path twice", "remove the repeated path";
    E0755: "The workflow cannot be rerun by itself", "rerun its parent";
    E0756: "The kill message cannot be evaluated", "correct the expression in the message";
    E0757: "Fork with several joins", "lead all of the fork's branches to one join";
    E0758: "Join with several forks", "give each fork a join of its own";
    E0800: "The action is not running", "check the action's status";
    E0801: "The workflow is already running", "wait for it to end, or kill it";
    E0802: "Invalid action type", "use one of Oozie's action types";
    E0803: "The job could not be submitted", "correct the definition or the properties that the message names";
    E0804: "Disallowed default property", "remove the property from the file of defaults";
    E0805: "The workflow has not ended", "wait for it to end, or kill it, before a rerun";
    E0806: "A node to skip did not complete", "remove it from oozie.wf.rerun.skip.nodes";
    E0807: "A node to skip never ran", "remove it from oozie.wf.rerun.skip.nodes";
    E0808: "Reserved property", "rename the property";
    E0907: "Outputs cannot be deleted", "let the job's user delete them, or rerun without clean-up";
    E1001: "The coordinator's definition cannot be read", "check its path and its permissions";
    E1002: "Invalid coordinator application URI", "check oozie.coord.application.path";
    E1003: "Invalid coordinator attributes", "correct the attribute that the message names";
    E1004: "Expression error", "correct the expression, or define the property that it uses";
    E1005: "The slot's workflow cannot be read", "check <app-path>, then rerun the slot";
    E1006: "Output that names an existing instance", "use coord:current or coord:offset for an output";
    E1007: "Invalid SLA", "correct the times in <sla:info>";
    E1010: "Invalid instances", "correct the event's instances, and submit the coordinator again";
    E1012: "A slot cannot be made", "correct the definition, update the job, and set its status to RUNNING";
    E1015: "Invalid change",
        "write NAME=VALUE pairs of endtime, pausetime, concurrency or status, joined by semicolons";
    E1016: "The coordinator cannot be changed", "first change its status to RUNNING";
    E1018: "The slots cannot be rerun", "choose slots that have ended";
    E1021: "Invalid instance", "write one instance in each element";
    E1022: "A slot that has started cannot be deleted", "choose a later time";
    E1023: "The coordinator's calendar or name cannot be updated",
        "use change for its end, or submit a new coordinator";
    E1024: "The slots cannot be ignored", "choose slots by number that are FAILED, KILLED or TIMEDOUT";
    E1027: "Invalid change of an SLA", "set sla-nominal-time, sla-should-start, sla-should-end or sla-max-duration";
    E1028: "Invalid input logic", "name a data-in in each dataset attribute";
    E1301: "The bundle's definition cannot be read", "check oozie.bundle.application.path";
    E1304: "Two coordinators of a bundle have one name", "give each a name of its own";
    E1310: "The bundle could not be submitted", "correct the definition or the properties that the message names";
    E1317: "Invalid change of a bundle", "set endtime, or a pausetime that is not in the past";
    E1318: "The bundle has no enabled coordinator", "enable one, and submit the bundle again";
    E1319: "A bundle cannot run a coordinator of schema 0.1", "use uri:oozie:coordinator:0.2 or later";
    E1320: "Some of the bundle's coordinators cannot be changed", "change them one by one";
    E1400: "Proxy user error", "check the proxy user settings";
    E1601: "JMS is not configured", "use notification URLs, or the stream of events";
    E1602: "The job has no JMS topic", "use notification URLs, or the stream of events";
    E1603: "Invalid user request", "check the request's parameters";
    W0001: "Howdah's own: bytes that do not decode", "save the file as UTF-8";
    W0002: "Howdah's own: accepted, but unlikely to do what its author means", "check that this is what is meant";
    W0003: "Howdah's own: Oozie has it, and Howdah does not", "see the list of what is not supported";
}

impl Code {
    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.as_str() == text)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.as_str())
    }
}
