# scripts/toolbox-image makes the default base. Any BusyBox will do.
ARG BASE=devk.invalid/toolbox:1
FROM $BASE
COPY index.html /www/
CMD ["httpd", "-f", "-p", "8080", "-h", "/www"]
