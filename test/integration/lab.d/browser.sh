# A real browser, and the tool that has it trust an authority.
packages+=(chromium libnss3-tools)
