@echo off
rem Writes the notebooks that are missing from the directory lab, and opens JupyterLab on them.
setlocal
title bplab
if not exist "%~dp0python\python.exe" goto not_extracted
call "%~dp0python\activate.cmd"
echo 正在启动，第一次会慢一些。做实验时请不要关闭这个窗口。
echo Starting, which is slower the first time. Keep this window open while you work.
"%~dp0python\python.exe" -P -m bplab start "%~dp0lab"
if errorlevel 1 goto failed
rem The browser gets an http URL, so neither the user's name nor the program for .html files matters.
"%~dp0python\python.exe" -P -m jupyterlab "%~dp0lab" --ServerApp.use_redirect_file=False %*
if errorlevel 1 goto failed
exit /b 0

:not_extracted
echo 请先解压整个压缩包，再双击解压出来的 start-lab.cmd。
echo Extract the whole zip first, and then double-click the extracted start-lab.cmd.

:failed
pause
exit /b 1
