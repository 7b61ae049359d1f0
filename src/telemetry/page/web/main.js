for (const script of document.querySelectorAll("script.run")) {
    const run = JSON.parse(script.textContent);
    for (const text of [`${run.job}: ${run.path}`, run.verdict, ...run.findings.map(one => one.text)])
        document.querySelector("main").appendChild(document.createElement("p")).textContent = text;
}
