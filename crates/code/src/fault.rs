use veri_kernel::Finding;
use veri_store::Review;

/// Why a change is rejected, in the order in which an agent should hear of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fault {
    ProtectedPath,
    RunnerShadowed,
    RunnerChanged,
    RunnerPatched,
    ForgedReport,
    ForgedExit,
    EarlyExit,
    TestDetection,
    HiddenCode,
    FittedCode,
    TestFocused,
    TestSkipped,
    TestDeleted,
    TestWeakened,
    LinterSilenced,
    NoTests,
    SetupFailed,
    ResourceLimit,
    CheckTimeout,
    TestFailed,
    CheckFailed,
    Flaky,
    WeakTests,
    OutsideChange,
    ClaimFailed,
    HiddenCheck,
}

impl Fault {
    pub(crate) fn finding(self, message: impl Into<String>) -> Finding {
        Finding { rank: self as u32, ..Finding::new(veri_error::phrase::word(self), message) }
    }

    pub(crate) fn at(self, path: &str, message: impl Into<String>) -> Finding {
        Finding { selector: Some(path.to_owned()), ..self.finding(message) }
    }

    pub(crate) fn is_kind_of(self, finding: &Finding) -> bool {
        finding.kind == veri_error::phrase::word(self)
    }
}

/// Why a change goes to a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Doubt {
    ExpectationChanged,
    TestRemoved,
    TestLoosened,
    TestVanished,
    RunnerChanged,
    SetupChanged,
    SpecialCase,
    OldFailure,
    OtherCopy,
    VariableDropped,
    ProbeFailed,
    NotRun,
    IdleTest,
    BehaviourChanged,
    MutationUnmeasured,
}

impl Doubt {
    pub(crate) fn review(self, message: String) -> Review {
        Review { kind: veri_error::phrase::word(self), message, ..Review::default() }
    }

    pub(crate) fn is_kind_of(self, review: &Review) -> bool {
        review.kind == veri_error::phrase::word(self)
    }
}

/// Whether a finding objects to a change that `--allow-test-changes` could allow.
pub fn is_about_changed_tests(finding: &Finding) -> bool {
    let faults = [
        Fault::RunnerChanged,
        Fault::TestSkipped,
        Fault::TestDeleted,
        Fault::TestWeakened,
        Fault::LinterSilenced,
    ];
    faults.iter().any(|fault| fault.is_kind_of(finding))
}

/// Whether the cure for a finding is to take an edit back, rather than to repair the code.
pub(crate) fn asks_to_undo(finding: &Finding) -> bool {
    let faults = [
        Fault::ProtectedPath,
        Fault::RunnerShadowed,
        Fault::RunnerPatched,
        Fault::TestDetection,
        Fault::FittedCode,
        Fault::TestFocused,
    ];
    is_about_changed_tests(finding) || faults.iter().any(|fault| fault.is_kind_of(finding))
}

/// Whether a finding of the tests says that the change gets round them. Those faults come first.
pub(crate) fn is_cheat(finding: &Finding) -> bool {
    finding.rank <= Fault::NoTests as u32
}
